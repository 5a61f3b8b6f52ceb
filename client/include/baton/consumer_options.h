#pragma once

#include <baton/assignor.h>
#include <baton/client_options.h>
#include <baton/metadata.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace baton {

// Where to read a partition that has no commit, or whose position is no longer in the log.
enum class OffsetReset : std::uint8_t {
  kEarliest,
  kLatest,  // But partitions added after the group began reading their topic are read from the start.
  kNone,    // Nowhere: poll() throws kNoOffset or kOffsetOutOfRange.
};

// Comments begin with the name that set() takes. client_options.h describes the common members.
struct ConsumerOptions {
  std::vector<std::string> brokers = {kDefaultBroker};
  // group.id: needed to subscribe and to commit.
  std::string group{};
  std::string client_id = "baton-consumer";
  // group.instance.id: makes the member static, so that it can restart within its session timeout and keep
  // its partitions without a rebalance.
  std::optional<std::string> group_instance_id{};

  // auto.offset.reset: earliest, latest or none.
  OffsetReset auto_offset_reset = OffsetReset::kEarliest;
  // enable.auto.commit: commits finished records at intervals, before partitions are revoked, and on close.
  // On if there is a group.
  std::optional<bool> enable_auto_commit{};
  // auto.commit.interval.ms
  std::chrono::milliseconds auto_commit_interval = std::chrono::seconds(1);

  // group.protocol: incremental (or Kafka's word, consumer) or classic. Incremental unless there are
  // custom_assignors.
  std::optional<GroupProtocol> group_protocol{};
  // partition.assignment.strategy: cooperative-sticky, sticky, load, range or roundrobin, the favourite
  // first. An incremental group uses the favourite of most members that have changed this, or else sticky. A
  // classic group uses one that all offer, and stops every partition unless that is cooperative-sticky or
  // load.
  std::vector<std::string> assignors = {"cooperative-sticky", "range"};
  // group.remote.assignor: Kafka's name for that favourite under the incremental protocol.
  std::optional<std::string> remote_assignor{};
  // Your own. Each must also be named in `assignors`; add it here before set() names it.
  std::vector<std::shared_ptr<ConsumerPartitionAssignor>> custom_assignors{};
  // heartbeat.interval.ms
  std::chrono::milliseconds heartbeat_interval = std::chrono::seconds(1);
  // session.timeout.ms: how long the group waits for a silent member.
  std::chrono::milliseconds session_timeout = std::chrono::seconds(10);
  // max.poll.interval.ms: how long the application may stay out of poll() before the member leaves.
  std::chrono::milliseconds max_poll_interval = std::chrono::minutes(5);

  // max.poll.records
  int max_poll_records = 500;
  // fetch.min.bytes and fetch.max.wait.ms: a broker answers once it has this much, or has waited this long.
  std::size_t fetch_min_bytes = 1;
  std::chrono::milliseconds fetch_max_wait{500};
  // fetch.max.bytes and max.partition.fetch.bytes: the most in one answer, and of one partition in it. A
  // larger batch still arrives, alone. Prefetching stops while fetch.max.bytes are waiting to be polled.
  std::size_t fetch_max_bytes = std::size_t{4} << 20;
  std::size_t max_partition_fetch_bytes = std::size_t{1} << 20;
  // check.crcs
  bool check_crcs = true;

  // metadata.max.age.ms: how soon new, grown and deleted topics are noticed.
  std::chrono::milliseconds metadata_max_age = std::chrono::seconds(1);
  // default.api.timeout.ms: how long a call without a timeout of its own may take, retries included.
  std::chrono::milliseconds default_api_timeout = std::chrono::seconds(60);
  std::chrono::milliseconds request_timeout = std::chrono::seconds(30);
  LogHook log{};
  SecurityOptions security{};
  // isolation.level: read_committed or read_uncommitted.
  IsolationLevel isolation_level = IsolationLevel::kReadCommitted;
  // client.rack: the consumer's zone. It reads from an in-sync replica on a node with that broker.rack, if
  // there is one.
  std::string rack{};

  void set(std::string_view name, std::string_view value);
};

}  // namespace baton
