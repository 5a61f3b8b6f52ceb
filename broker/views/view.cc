#include "broker/views/view.h"

#include <cmath>

#include "base/text.h"
#include "proto/batch_filter.h"
#include "proto/partitioner.h"

namespace baton::broker {
namespace {

// Older scans fade from the estimate once it rests on this many offsets.
constexpr double kOffsetsRemembered = 1e6;

}  // namespace

// The catalogue holds only definitions that it has checked.
View::View(const TopicInfo& topic)
    : name_(topic.name),
      id_(topic.id),
      lanes_(topic.view->lanes),
      matcher_(RecordMatcher::compile(topic.view->match).value()),
      keeps_all_tombstones_(topic.view->tombstones == ViewTombstones::kAll) {}

std::int32_t View::lane_for(const RecordView& record) const {
  const bool is_kept = keeps_all_tombstones_ && record.key && !record.value
                           ? matcher_.matches_key(record.key)
                           : matcher_.matches(record.key, record.headers);
  return is_kept ? lane_of(record.key, record.offset, lanes_) : kNoPart;
}

void View::note_scan(std::int64_t offsets, std::int64_t matches) {
  const std::scoped_lock lock(mutex_);
  if (offsets_scanned_ > kOffsetsRemembered) {
    offsets_scanned_ /= 2;
    matches_found_ /= 2;
  }
  offsets_scanned_ += static_cast<double>(offsets);
  matches_found_ += static_cast<double>(matches);
}

std::int64_t View::estimate_records(std::int64_t offsets) const {
  if (offsets <= 0) return 0;
  const std::scoped_lock lock(mutex_);
  return std::llround(static_cast<double>(offsets) * matches_found_ / offsets_scanned_ / lanes_);
}

Status View::check_exists() const {
  if (!is_deleted_) return {};
  return fail(ErrorCode::kUnknownTopicOrPartition, "view {} was deleted", quote(name_));
}

}  // namespace baton::broker
