#include "storage/recovery/recovery_file.h"

#include <algorithm>

#include "base/server/log.h"
#include "storage/files/data_folder.h"

namespace baton::storage {
namespace {

std::string encode(const RecoveryRecords& records) {
  std::string bytes;
  ByteWriter out(bytes);
  out.int64(static_cast<std::int64_t>(records.retired_generation));
  out.array_length(records.removed_topics.size());
  for (const auto& [topic, generation] : records.removed_topics) {
    write_log_id(out, log_of(topic, 0));
    out.int64(static_cast<std::int64_t>(generation));
  }
  out.array_length(records.points.size());
  for (const auto& [id, point] : records.points) {
    write_log_id(out, id);
    out.bytes(point);
  }
  return bytes;
}

Status apply_change(std::string_view change, RecoveryRecords& records) {
  ByteReader in(change);
  records.retired_generation = std::max(records.retired_generation, static_cast<std::uint64_t>(in.int64()));
  for (std::size_t left = in.array_length(); left > 0; --left) {
    const StoredTopic topic = topic_of(read_log_id(in));
    records.removed_topics[topic] = static_cast<std::uint64_t>(in.int64());
    const auto [first, last] = logs_of_topic(records.points, topic);
    records.points.erase(first, last);
  }
  for (std::size_t left = in.array_length(); left > 0; --left) {
    LogId id = read_log_id(in);
    records.points.insert_or_assign(std::move(id), in.bytes());
  }
  if (!in.done()) return fail(ErrorCode::kKafkaStorageError, "the recovery points hold a malformed record");
  return {};
}

RecoveryRecords without_retired_removals(RecoveryRecords records) {
  std::erase_if(records.removed_topics,
                [&](const auto& removal) { return removal.second <= records.retired_generation; });
  return records;
}

}  // namespace

Result<RecoveryRecords> RecoveryFile::open(std::optional<std::uint64_t> expected_bytes) {
  RecoveryRecords records;
  BATON_TRY(
      file_.open([&](std::string_view change) { return apply_change(change, records); }, expected_bytes));
  if (file_.was_damaged()) log::error("{} is damaged; rebuilding it from the segments", file_.path());
  file_.note_state_bytes(encode(records).size());
  return without_retired_removals(std::move(records));
}

Result<RecoveryRecords> RecoveryFile::read() const {
  RecoveryRecords records;
  BATON_TRY(file_.read([&](std::string_view change) { return apply_change(change, records); }));
  return without_retired_removals(std::move(records));
}

Status RecoveryFile::write(const RecoveryRecords& change) {
  if (!is_intact()) return file_.replace(encode(change));
  BATON_TRY(file_.append(encode(change)));
  BATON_TRY(file_.sync());
  if (!file_.is_mostly_stale()) return {};
  const auto records = read();
  const Status replaced = records ? file_.replace(encode(*records)) : std::unexpected(records.error());
  if (!replaced) log::warn("the recovery points stay larger than they need be: {}", replaced.error().message);
  return {};
}

}  // namespace baton::storage
