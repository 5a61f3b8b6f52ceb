#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "broker/metadata/model.h"
#include "proto/record_matcher.h"
#include "proto/record_reader.h"

namespace baton::broker {

// A view on this node, from its creation to its deletion. Thread-safe.
class View {
 public:
  explicit View(const TopicInfo& topic);

  const TopicId& id() const { return id_; }

  // kNoPart if the view does not keep the record.
  std::int32_t lane_for(const RecordView& record) const;

  void note_scan(std::int64_t offsets, std::int64_t matches);
  // How many records one lane probably has among so many offsets, judging by the latest scans.
  std::int64_t estimate_records(std::int64_t offsets) const;

  void mark_deleted() { is_deleted_ = true; }
  Status check_exists() const;

 private:
  const std::string name_;
  const TopicId id_;
  const std::int32_t lanes_;
  const RecordMatcher matcher_;
  const bool keeps_all_tombstones_;
  std::atomic<bool> is_deleted_ = false;

  mutable std::mutex mutex_;
  double offsets_scanned_ = 1;
  double matches_found_ = 1;
};

}  // namespace baton::broker
