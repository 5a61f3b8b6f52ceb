#include "broker/metadata/metadata_copy.h"

#include <algorithm>
#include <ranges>

#include "baton/stored/metadata.pb.h"
#include "broker/metadata/schema.h"

namespace baton::broker {
namespace {

constexpr std::string_view kCopyName = "metadata-copy";

void merge_into(std::map<std::string, Entry>& entries, const Entries& changes) {
  for (const Entry& entry : changes.entries) {
    if (entry.value) {
      entries.insert_or_assign(entry.key, entry);
    } else {
      entries.erase(entry.key);
    }
  }
}

Entries as_snapshot(const std::map<std::string, Entry>& entries, Revision revision) {
  const auto values = std::views::values(entries);
  return {revision, {values.begin(), values.end()}};
}

// Only such a change waits for the disk. A failover must not.
bool decides_deletion(const Entry& entry) {
  if (!entry.value || schema::parse_key(entry.key).kind != schema::Key::Kind::kPage)
    return schema::is_definition(entry.key);
  const auto states = schema::decode_page(*entry.value);
  return states &&
         std::ranges::any_of(*states, [](const PartitionState& state) { return !state.erasing.empty(); });
}

std::string frame_of(const Entries& changes, Revision previous) {
  stored::MetadataChange change;
  encode_entries(changes, change);
  change.set_previous_revision(previous);
  return change.SerializeAsString();
}

}  // namespace

Result<Entries> MetadataCopy::read(const std::string& data_dir) {
  std::map<std::string, Entry> entries;
  Revision revision = kAbsent;
  storage::ChangeFile file(storage::local_file_system(), data_dir, kCopyName);
  BATON_TRY(file.open([&](std::string_view frame) {
    stored::MetadataChange change;
    if (change.ParseFromArray(frame.data(), static_cast<int>(frame.size())) &&
        change.previous_revision() == revision) {
      merge_into(entries, decode_entries(change));
      revision = change.revision();
    }
    return Status();
  }));
  return as_snapshot(entries, revision);
}

Status MetadataCopy::remove(const std::string& data_dir) {
  return storage::local_file_system().remove(fmt::format("{}/{}", data_dir, kCopyName));
}

MetadataCopy::MetadataCopy(const std::string& data_dir)
    : file_(storage::local_file_system(), data_dir, kCopyName) {}

void MetadataCopy::record(const Entries& changes) {
  Entries lasting = changes;
  std::erase_if(lasting.entries, [](const Entry& entry) { return schema::is_transient(entry.key); });
  if (lasting.entries.empty() && is_file_current_) return;
  merge_into(entries_, lasting);
  const bool must_sync = std::ranges::any_of(lasting.entries, decides_deletion);
  const Status written = write(lasting, std::exchange(revision_, changes.revision), must_sync);
  is_file_current_ = written.has_value();
  failures_.note(written);
}

Status MetadataCopy::write(const Entries& changes, Revision previous, bool must_sync) {
  const auto write_all = [this] {
    return file_.replace(frame_of(as_snapshot(entries_, revision_), kAbsent));
  };
  if (!is_file_current_) return write_all();
  BATON_TRY(file_.append(frame_of(changes, previous)));
  if (must_sync) BATON_TRY(file_.sync());
  // Without room for that, the file's spare room still takes changes.
  if (file_.is_mostly_stale()) std::ignore = write_all();
  return {};
}

void encode_entries(const Entries& entries, stored::MetadataChange& out) {
  out.set_revision(entries.revision);
  for (const Entry& entry : entries.entries) {
    stored::MetadataChange::Entry& added = *out.add_entries();
    added.set_key(entry.key);
    if (entry.value) added.set_value(*entry.value);
    added.set_revision(entry.revision);
  }
}

Entries decode_entries(const stored::MetadataChange& change) {
  Entries entries{.revision = change.revision()};
  for (const stored::MetadataChange::Entry& entry : change.entries()) {
    entries.entries.push_back(
        {entry.key(), entry.has_value() ? std::optional(entry.value()) : std::nullopt, entry.revision()});
  }
  return entries;
}

}  // namespace baton::broker
