#pragma once

#include <baton/acl.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "broker/metadata/mirror_model.h"
#include "broker/mirrors/source_connection.h"

namespace baton::broker {

// Where a source's partitions are, at one moment.
struct SourceLayout {
  struct Leader {
    HostPort address;
    std::int32_t epoch = -1;
  };
  struct Topic {
    TopicId id;  // Nil if the source has no ids.
    bool is_internal = false;
    std::vector<std::optional<Leader>> leaders;  // By partition.
  };

  Result<Leader> leader_of(const TopicPartition& where) const;
  std::vector<TopicPartition> partitions_of(const std::string& topic) const;

  std::string cluster_id;
  std::map<std::int32_t, HostPort> brokers;
  std::map<std::string, Topic> topics;
};

struct SourceSetting {
  std::string name;
  std::string value;
  bool is_own = false;  // It was given for the topic, and is no default.
};

struct SourceGroup {
  std::string id;
  bool is_share_group = false;
  HostPort coordinator;
};

struct SourceCommit {
  TopicPartition where;
  Offset offset = 0;
  std::string metadata;
  bool is_stable = true;  // No open transaction is about to change it.
};

struct SourceRules {
  std::set<Acl> acls;
  std::vector<std::string> notes;  // About those that Baton cannot store.
};

// The questions that a mirror puts to its source. Every call blocks. Not thread-safe.
class SourceCluster {
 public:
  enum class Position : std::uint8_t { kStart, kLastStable, kEnd };
  using Offsets = std::map<TopicPartition, Offset>;

  // Unless `cluster_id` is empty, a cluster with another is refused.
  SourceCluster(MirrorSource source, std::string cluster_id, std::stop_token stop);

  // Of these topics, or of all. It leaves out those that the source lacks or hides.
  Result<SourceLayout> layout(const std::optional<std::set<std::string>>& topics = std::nullopt);
  Result<Offsets> find_offsets(const SourceLayout& layout, const std::vector<TopicPartition>& partitions,
                               Position position);
  // By topic, the bytes that its leaders hold.
  Result<std::map<std::string, std::int64_t>> sizes(const SourceLayout& layout);
  Result<std::map<std::string, Result<std::vector<SourceSetting>>>> settings(
      const std::vector<std::string>& topics);
  // Those of the brokers that answer. The status says whether that is all of them.
  std::pair<std::vector<SourceGroup>, Status> groups(const SourceLayout& layout);
  Result<std::vector<SourceCommit>> commits(const SourceGroup& group);
  Result<SourceRules> rules();

 private:
  SourceConnection& connection_to(const HostPort& broker);
  template <typename Request>
  Result<typename Request::Response> ask_any(const Request& request);

  const MirrorSource source_;
  const std::string cluster_id_;
  const std::stop_token stop_;
  std::vector<HostPort> candidates_;  // The first is the one to ask next.
  std::map<std::string, SourceConnection> connections_;
};

// For several partitions of one leader.
Result<SourceCluster::Offsets> ask_for_offsets(SourceConnection& leader,
                                               const std::vector<TopicPartition>& partitions,
                                               SourceCluster::Position position);

}  // namespace baton::broker
