#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/ports.h"
#include "coordinator/runtime/state_log.h"
#include "proto/offsets_topic.h"
#include "tests/support/manual_scheduler.h"

// Stand-ins for the broker's side of the coordinator.
namespace baton::test {

// One partition of the offsets topic, in memory. Thread-safe.
class MemoryLog final : public coordinator::StateLog {
 public:
  void append(PartitionIndex partition, coordinator::LeaderEpoch epoch, std::string batch,
              Callback<Status> done) override;
  Result<std::string> read(PartitionIndex partition, coordinator::Offset from,
                           std::size_t max_bytes) override;
  Result<coordinator::LogBounds> bounds(PartitionIndex partition) override;
  void set_compaction_limit(PartitionIndex partition, coordinator::Offset limit) override;

  // Appends stay uncommitted from hold() until one of the next two calls.
  void hold();
  void commit_held();
  void lose_held(ErrorCode code);
  // Fails the held appends but keeps their batches, which commit_held() can still commit.
  void time_out_held();

  // What a follower does: stores another log's batches from its own end on, and commits them.
  void copy_from(MemoryLog& leader);
  void set_leads(bool leads);
  void set_high_watermark(Offset offset);

  // The next `count` appends fail at once, as on a full disk.
  void refuse_appends(int count);
  void set_readable(bool readable);
  // Keeps only the first `count` batches, as a power cut does under durability=os.
  void keep_batches(std::size_t count);
  // Below the limit, removes tombstones and superseded records, and batches left empty.
  void compact();

  // Sees each record as it is appended.
  void observe(std::function<void(const offsets_topic::Record&)> observer);
  std::size_t batch_count();
  std::size_t batches_read();
  std::size_t bounds_calls();
  Offset compaction_limit();

 private:
  Offset end() const;
  void answer_held(const Status& outcome);

  std::recursive_mutex mutex_;
  std::map<Offset, std::string> batches_;  // By last offset.
  Offset high_watermark_ = 0;
  Offset compaction_limit_ = 0;
  bool holding_ = false;
  bool leads_ = true;
  bool readable_ = true;
  int refusals_ = 0;
  std::size_t batches_read_ = 0;
  std::size_t bounds_calls_ = 0;
  std::vector<Callback<Status>> held_;
  std::function<void(const offsets_topic::Record&)> observer_;
};

// Change it only while the coordinator is idle.
class MemoryCatalog final : public coordinator::TopicCatalog {
 public:
  std::optional<coordinator::CatalogTopic> find(std::string_view name) const override;
  std::vector<std::string> names() const override;
  coordinator::ConsumerGroupSettings settings_of(std::string_view /*group_id*/) const override {
    return settings;
  }
  bool may_describe(const std::string& /*user*/, const std::string& /*host*/,
                    std::string_view /*topic*/) const override {
    return true;
  }
  bool has_rules_by_host(const std::string& /*user*/) const override { return false; }
  bool is_queue(std::string_view /*group_id*/) const override { return false; }
  void find_ends(std::vector<std::string> topics, Callback<coordinator::PartitionEnds> done) const override;

  Offset& end_of(const TopicPartition& where) { return ends_[where]; }
  TopicId create(const std::string& name, std::int32_t partition_count);
  void add_partition(const std::string& name) { ++topics_.at(name).partition_count; }
  TopicId remove(const std::string& name);

  // Of every group.
  coordinator::ConsumerGroupSettings settings;

 private:
  std::map<std::string, coordinator::CatalogTopic, std::less<>> topics_;
  std::map<TopicPartition, Offset> ends_;
};

}  // namespace baton::test
