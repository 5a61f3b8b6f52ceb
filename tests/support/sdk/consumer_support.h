#pragma once

#include <baton/baton.h>

#include <chrono>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/broker_process.h"
#include "tests/support/catch.h"
#include "tests/support/sdk/sdk_support.h"

// What the consumer's tests share.
namespace baton::test::consuming {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;
using Partitions = std::vector<TopicPartition>;
using OffsetList = std::vector<Offset>;

inline const TopicPartition kFirst{"orders", 0};
inline const TopicPartition kSecond{"orders", 1};

// From `first` up to, but without, `end`.
OffsetList offsets_from(Offset first, Offset end);

using sdk::error_from;

// Of what `call` throws; kNone if it returns.
inline ErrorCode code_from(const std::function<void()>& call) { return error_from(call).code(); }

// A broker, and the means to fill and inspect it. Unless it is given a protocol, the test runs once under
// each.
class Site {
 public:
  explicit Site(Settings settings = {});
  explicit Site(GroupProtocol only, Settings settings = {});

  void create(const std::string& topic, int partitions, Settings configs = {});
  // Stores `count` records with this value.
  void fill(const TopicPartition& where, int count, std::string_view value = "v");
  // Quick heartbeats, and timeouts that only a stuck test reaches.
  ConsumerOptions options(std::string group = "billing") const;
  // Of the group "billing"; kNoOffset if there is none.
  Offset committed(const TopicPartition& where);
  ConsumerGroupDescription group() { return admin.describe_consumer_group("billing"); }

  bool is_classic() const { return protocol == GroupProtocol::kClassic; }

  GroupProtocol protocol;
  BrokerProcess broker;
  Admin admin;
  Producer producer;
};

// A consumer that remembers all that it was told. The test's thread polls it, through poll_until().
class Reader {
 public:
  explicit Reader(ConsumerOptions options);

  // `also` runs after the event has been noted.
  void subscribe(std::vector<std::string> topics, RebalanceListener also = {});
  void poll(Millis timeout);
  // Polls until this many records have arrived in all.
  void read(std::size_t total);
  // Polls until that throws.
  Error poll_to_error();

  std::size_t owned() const { return consumer->assignment().size(); }
  // How many warnings so far hold `text`.
  std::size_t warnings(std::string_view text = "") const;

  std::vector<Record> records;
  std::map<TopicPartition, OffsetList> offsets;
  // Of every call of the listener, in order.
  Partitions revoked;
  Partitions assigned;
  Partitions lost;
  int rebalances = 0;

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> warnings_;

 public:
  // Last, so that it closes while all of the above exist.
  std::unique_ptr<Consumer> consumer;
};

// Polls each reader in turn until `condition` holds; fails the test if it never does.
void poll_until(std::initializer_list<Reader*> readers, const std::function<bool()>& condition);

}  // namespace baton::test::consuming
