#include "storage/files/data_folder.h"

#include "base/text.h"
#include "storage/files/file_io.h"

namespace baton::storage {
namespace {

constexpr std::size_t kOffsetDigits = 20;
constexpr std::string_view kFormatVersionName = "format-version";
constexpr std::string_view kCleanStopName = "clean-stop";

std::string clean_stop_path(const std::string& data_dir) {
  return fmt::format("{}/{}", data_dir, kCleanStopName);
}

Status write_format(FileSystem& files, const std::string& data_dir, std::int64_t version) {
  return replace_file(files, data_dir, kFormatVersionName, fmt::format("{}\n", version));
}

Result<std::int64_t> check_format(FileSystem& files, const std::string& data_dir) {
  const std::string path = fmt::format("{}/{}", data_dir, kFormatVersionName);
  BATON_ASSIGN(const auto text, read_file(files, path));
  if (!text) {
    // Best effort, because the parent of a mounted volume may be unreadable.
    std::ignore = files.sync_folder(data_dir + "/..");
    BATON_TRY(write_format(files, data_dir, kFirstFormatVersion));
    return kFirstFormatVersion;
  }
  const std::int64_t version = parse_integer(trim(*text)).value_or(0);
  if (version < kFirstFormatVersion) {
    return fail(ErrorCode::kKafkaStorageError, "{} should hold a version number, not {}", printable(path),
                quote(*text));
  }
  if (version > kFormatVersion) {
    return fail(ErrorCode::kKafkaStorageError,
                "the data folder {} has format {}, from a newer Baton; this one reads up to format {}",
                printable(data_dir), version, kFormatVersion);
  }
  return version;
}

// A number from 0 to `highest`, written as to_string() would write it.
std::optional<std::int64_t> parse_plain_number(std::string_view text, std::int64_t highest) {
  const std::int64_t number = parse_integer(text).value_or(-1);
  if (number < 0 || number > highest || std::to_string(number) != text) return std::nullopt;
  return number;
}

}  // namespace

Result<std::unique_ptr<FileLock>> claim_data_folder(FileSystem& files, const std::string& data_dir) {
  auto lock = [&]() -> Result<std::unique_ptr<FileLock>> {
    BATON_TRY(files.create_folder(data_dir));
    return files.try_lock(data_dir + "/lock");
  }();
  if (!lock) {
    return fail(ErrorCode::kKafkaStorageError, "the data folder {} is not writable: {}", printable(data_dir),
                lock.error().message);
  }
  if (!*lock) {
    return fail(ErrorCode::kKafkaStorageError, "the data folder {} is locked by another batond",
                printable(data_dir));
  }
  // The folder of logs comes first so that recording the version makes it durable too.
  BATON_TRY(files.create_folder(logs_folder(data_dir)));
  BATON_TRY(check_format(files, data_dir));
  files.spread_subfolders(logs_folder(data_dir));
  return lock;
}

Result<bool> raise_folder_format(FileSystem& files, const std::string& data_dir) {
  BATON_ASSIGN(const std::int64_t version, check_format(files, data_dir));
  if (version == kFormatVersion) return false;
  // Format 1 let every user read them. The folder itself may be the operator's, and hold other things.
  for (const char* name : {"logs", "metadata", "offsets", "journal-0", "journal-1", "recovery-points"})
    files.hide_from_others(fmt::format("{}/{}", data_dir, name));
  BATON_TRY(write_format(files, data_dir, kFormatVersion));
  return true;
}

Status mark_clean_stop(FileSystem& files, const std::string& data_dir, std::uint64_t recovery_points_bytes) {
  return replace_file(files, data_dir, kCleanStopName, fmt::format("{}\n", recovery_points_bytes));
}

Result<std::optional<std::uint64_t>> take_clean_stop_mark(FileSystem& files, const std::string& data_dir) {
  BATON_ASSIGN(const auto text, read_file(files, clean_stop_path(data_dir)));
  BATON_TRY(files.remove(clean_stop_path(data_dir)));
  // Also when there is no mark: a run that was killed may have removed it without a sync.
  BATON_TRY(files.sync_folder(data_dir));
  if (!text) return std::nullopt;
  return std::optional<std::uint64_t>(parse_integer(trim(*text)));
}

std::string logs_folder(const std::string& data_dir) { return data_dir + "/logs"; }

std::string topic_name_folder(const std::string& data_dir, std::string_view name) {
  return fmt::format("{}/{}", logs_folder(data_dir), name);
}

std::string topic_folder(const std::string& data_dir, const StoredTopic& topic) {
  return fmt::format("{}/{}", topic_name_folder(data_dir, topic.name), topic.id.to_string());
}

std::string partition_folder(const std::string& data_dir, const LogId& id) {
  return fmt::format("{}/{}", topic_folder(data_dir, topic_of(id)), id.partition);
}

Result<std::vector<StoredTopic>> list_topic_folders(FileSystem& files, const std::string& data_dir) {
  std::vector<StoredTopic> topics;
  BATON_ASSIGN(const auto names, files.list(logs_folder(data_dir)));
  for (const std::string& name : names) {
    if (!check_topic_name(name)) continue;
    BATON_ASSIGN(const auto ids, files.list(topic_name_folder(data_dir, name)));
    for (const std::string& text : ids) {
      if (const auto id = Uuid::parse(text)) topics.push_back({.name = name, .id = *id});
    }
  }
  return topics;
}

Result<std::vector<LogId>> list_partition_folders(FileSystem& files, const std::string& data_dir) {
  std::vector<LogId> logs;
  BATON_ASSIGN(const auto topics, list_topic_folders(files, data_dir));
  for (const StoredTopic& topic : topics) {
    BATON_ASSIGN(const auto names, files.list(topic_folder(data_dir, topic)));
    for (const std::string& name : names) {
      if (const auto partition = parse_plain_number(name, std::numeric_limits<PartitionIndex>::max())) {
        logs.push_back(log_of(topic, static_cast<PartitionIndex>(*partition)));
      }
    }
  }
  return logs;
}

std::optional<SegmentFileName> SegmentFileName::parse(std::string_view name) {
  const Offset base = parse_integer(name.substr(0, kOffsetDigits)).value_or(kNoOffset);
  if (base < 0 || name.size() < kOffsetDigits) return std::nullopt;
  const std::string_view suffix = name.substr(kOffsetDigits);
  if (suffix == ".log") return SegmentFileName{.base = base};
  if (suffix == ".index") return SegmentFileName{.base = base, .kind = Kind::kIndex};
  const std::string_view prefix = suffix.substr(0, suffix.find('-') + 1);
  if (prefix != ".swap-" && prefix != ".start-") return std::nullopt;
  const auto revision =
      parse_plain_number(suffix.substr(prefix.size()), std::numeric_limits<std::uint32_t>::max());
  if (!revision) return std::nullopt;
  return SegmentFileName{.base = base,
                         .kind = prefix == ".swap-" ? Kind::kSwap : Kind::kStartMark,
                         .revision = static_cast<std::uint32_t>(*revision)};
}

std::string SegmentFileName::path_in(std::string_view folder) const {
  const std::string stem = fmt::format("{}/{:0{}}", folder, std::int64_t{base}, kOffsetDigits);
  if (kind == Kind::kSwap) return fmt::format("{}.swap-{}", stem, revision);
  if (kind == Kind::kStartMark) return fmt::format("{}.start-{}", stem, revision);
  return stem + (kind == Kind::kLog ? ".log" : ".index");
}

std::string to_string(const LogId& id) { return fmt::format("{}/{}", id.topic, id.partition); }

void write_log_id(ByteWriter& out, const LogId& id) {
  out.string(id.topic);
  out.raw(id.topic_id.raw());
  out.int32(id.partition);
}

LogId read_log_id(ByteReader& in) {
  return {.topic = std::string(in.string()),
          .topic_id = Uuid::from_bytes(in.raw(sizeof(Uuid))).value_or(Uuid{}),
          .partition = in.int32()};
}

}  // namespace baton::storage
