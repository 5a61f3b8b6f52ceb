#include "storage/recovery/recovery_sources.h"

#include "storage/files/data_folder.h"

namespace baton::storage {

RecoverySources::RecoverySources(RecoveryRecords records, Journal::Entries journal)
    : records_(std::move(records)), journal_(std::move(journal)) {
  for (auto& [id, entries] : journal_) {
    const auto removal = records_.removed_topics.find(topic_of(id));
    if (removal == records_.removed_topics.end()) continue;
    std::erase_if(entries, [&](const JournalEntry& entry) { return entry.generation <= removal->second; });
  }
  std::erase_if(journal_, [](const auto& of_log) { return of_log.second.empty(); });
}

std::vector<LogId> RecoverySources::logs() const {
  std::vector<LogId> ids;
  ids.reserve(records_.points.size() + journal_.size());
  for (const auto& [id, point] : records_.points) ids.push_back(id);
  for (const auto& [id, entries] : journal_) ids.push_back(id);
  return ids;
}

Result<RecoveryPoint> RecoverySources::point(const LogId& id) const {
  const auto found = records_.points.find(id);
  return found == records_.points.end() ? RecoveryPoint{} : decode_recovery_point(found->second);
}

std::span<const JournalEntry> RecoverySources::journal(const LogId& id) const {
  const auto found = journal_.find(id);
  if (found == journal_.end()) return {};
  return found->second;
}

}  // namespace baton::storage
