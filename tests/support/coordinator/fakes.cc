#include "tests/support/coordinator/fakes.h"

#include <algorithm>

#include "proto/batch_filter.h"
#include "proto/record_batch.h"
#include "proto/record_reader.h"

namespace baton::test {
namespace {

void for_each_record(std::string_view batch, const std::function<void(const RecordView&)>& visit) {
  RecordReader records = RecordReader::open(BatchView::trusted(batch)).value();
  while (const RecordView* record = records.next()) visit(*record);
}

}  // namespace

void MemoryLog::append(PartitionIndex /*partition*/, coordinator::LeaderEpoch epoch, std::string batch,
                       Callback<Status> done) {
  const std::scoped_lock lock(mutex_);
  BATON_CHECK(batch.size() <= coordinator::kMaxStateBatchBytes);
  if (refusals_ > 0) {
    --refusals_;
    return done(fail(ErrorCode::kKafkaStorageError, "the disk is full"));
  }
  stamp_position(batch, end(), epoch);
  if (observer_) {
    for_each_record(batch, [&](const RecordView& record) {
      observer_(offsets_topic::decode(*record.key, record.value).value());
    });
  }
  const Offset last_offset = BatchView::trusted(batch).last_offset();
  batches_.emplace(last_offset, std::move(batch));
  held_.push_back(std::move(done));
  if (!holding_) commit_held();
}

Result<std::string> MemoryLog::read(PartitionIndex /*partition*/, coordinator::Offset from,
                                    std::size_t max_bytes) {
  const std::scoped_lock lock(mutex_);
  if (!readable_) return fail(ErrorCode::kKafkaStorageError, "the disk cannot be read");
  std::string bytes;
  for (auto batch = batches_.lower_bound(from); batch != batches_.end(); ++batch) {
    if (batch->first >= high_watermark_ || bytes.size() >= max_bytes) break;
    bytes += batch->second;
    ++batches_read_;
  }
  return bytes;
}

Result<coordinator::LogBounds> MemoryLog::bounds(PartitionIndex /*partition*/) {
  const std::scoped_lock lock(mutex_);
  ++bounds_calls_;
  return coordinator::LogBounds{.high_watermark = high_watermark_, .end = end(), .leads = leads_};
}

void MemoryLog::set_compaction_limit(PartitionIndex /*partition*/, coordinator::Offset limit) {
  const std::scoped_lock lock(mutex_);
  compaction_limit_ = limit;
}

void MemoryLog::hold() {
  const std::scoped_lock lock(mutex_);
  holding_ = true;
}

void MemoryLog::commit_held() {
  const std::scoped_lock lock(mutex_);
  holding_ = false;
  high_watermark_ = end();
  answer_held({});
}

void MemoryLog::lose_held(ErrorCode code) {
  const std::scoped_lock lock(mutex_);
  holding_ = false;
  batches_.erase(batches_.lower_bound(high_watermark_), batches_.end());
  answer_held(fail(code, "the batch was lost"));
}

void MemoryLog::time_out_held() {
  const std::scoped_lock lock(mutex_);
  answer_held(fail(ErrorCode::kRequestTimedOut, "the batch is not committed yet"));
}

void MemoryLog::copy_from(MemoryLog& leader) {
  const std::scoped_lock lock(mutex_, leader.mutex_);
  batches_.insert(leader.batches_.lower_bound(end()), leader.batches_.end());
  high_watermark_ = end();
}

void MemoryLog::set_leads(bool leads) {
  const std::scoped_lock lock(mutex_);
  leads_ = leads;
}

void MemoryLog::set_high_watermark(Offset offset) {
  const std::scoped_lock lock(mutex_);
  high_watermark_ = offset;
}

void MemoryLog::refuse_appends(int count) {
  const std::scoped_lock lock(mutex_);
  refusals_ = count;
}

void MemoryLog::set_readable(bool readable) {
  const std::scoped_lock lock(mutex_);
  readable_ = readable;
}

void MemoryLog::keep_batches(std::size_t count) {
  const std::scoped_lock lock(mutex_);
  batches_.erase(std::next(batches_.begin(), static_cast<std::ptrdiff_t>(count)), batches_.end());
  high_watermark_ = end();
}

void MemoryLog::compact() {
  const std::scoped_lock lock(mutex_);
  std::map<std::string, Offset> latest;
  for (const auto& [last_offset, batch] : batches_) {
    if (last_offset >= compaction_limit_) break;
    for_each_record(batch,
                    [&](const RecordView& record) { latest[std::string(*record.key)] = record.offset; });
  }
  const auto is_live = [&](const RecordView& record) {
    return record.value && latest[std::string(*record.key)] == record.offset;
  };
  for (auto& [last_offset, batch] : batches_) {
    if (last_offset < compaction_limit_) batch = filter_batch(BatchView::trusted(batch), is_live).value();
  }
  std::erase_if(batches_,
                [](const auto& entry) { return BatchView::trusted(entry.second).record_count() == 0; });
}

void MemoryLog::observe(std::function<void(const offsets_topic::Record&)> observer) {
  const std::scoped_lock lock(mutex_);
  observer_ = std::move(observer);
}

std::size_t MemoryLog::batch_count() {
  const std::scoped_lock lock(mutex_);
  return batches_.size();
}

std::size_t MemoryLog::batches_read() {
  const std::scoped_lock lock(mutex_);
  return batches_read_;
}

std::size_t MemoryLog::bounds_calls() {
  const std::scoped_lock lock(mutex_);
  return bounds_calls_;
}

Offset MemoryLog::compaction_limit() {
  const std::scoped_lock lock(mutex_);
  return compaction_limit_;
}

Offset MemoryLog::end() const { return batches_.empty() ? 0 : batches_.rbegin()->first + 1; }

void MemoryLog::answer_held(const Status& outcome) {
  for (Callback<Status>& done : std::exchange(held_, {})) done(outcome);
}

std::optional<coordinator::CatalogTopic> MemoryCatalog::find(std::string_view name) const {
  const auto found = topics_.find(name);
  return found == topics_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::string> MemoryCatalog::names() const {
  std::vector<std::string> names;
  for (const auto& [name, topic] : topics_) names.push_back(name);
  return names;
}

void MemoryCatalog::find_ends(std::vector<std::string> topics,
                              Callback<coordinator::PartitionEnds> done) const {
  coordinator::PartitionEnds ends;
  for (const std::string& name : topics)
    ends[name].resize(find(name).value_or(coordinator::CatalogTopic{}).partition_count);
  for (const auto& [where, end] : ends_) ends.at(where.topic).at(where.partition) = end;
  done(std::move(ends));
}

TopicId MemoryCatalog::create(const std::string& name, std::int32_t partition_count) {
  return (topics_[name] = {Uuid::random(), partition_count}).id;
}

TopicId MemoryCatalog::remove(const std::string& name) { return topics_.extract(name).mapped().id; }

}  // namespace baton::test
