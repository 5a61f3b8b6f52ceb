#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "tools/cli/commands.h"
#include "tools/cli/json_output.h"
#include "tools/cli/table.h"
#include "tools/cli/text_output.h"

namespace baton::cli {
namespace {

// Reads one batch at a time, up to the size that the file had when it was opened.
class SegmentFile {
 public:
  explicit SegmentFile(const std::filesystem::path& path) : path_(path.string()) {
    if (std::filesystem::is_directory(path)) fail_command("{} is a folder; name a .log file in it", path_);
    stream_.open(path, std::ios::binary);
    if (!stream_) throw std::system_error(errno, std::generic_category(), "cannot open " + path_);
    size_ = std::filesystem::file_size(path);
  }

  bool at_end() const { return position_ == size_; }
  std::uint64_t position() const { return position_; }

  // Valid until the next call. Throws where no batch starts, since nothing then says where the next does.
  BatchView next() {
    bytes_.clear();
    read_up_to(kBatchHeaderBytes);
    const auto header = BatchHeaderView::parse(bytes_);
    if (!header)
      fail_command("{} has no record batch at byte {}: {}", path_, position_, header.error().message);
    read_up_to(header->size_bytes());
    position_ += bytes_.size();
    return BatchView::trusted(bytes_);
  }

 private:
  void read_up_to(std::size_t total_bytes) {
    if (total_bytes > size_ - position_) {
      fail_command("{} is cut short: the batch at byte {} needs {} bytes, but {} remain", path_, position_,
                   total_bytes, size_ - position_);
    }
    const std::size_t held = bytes_.size();
    bytes_.resize(total_bytes);
    if (!stream_.read(bytes_.data() + held, static_cast<std::streamsize>(total_bytes - held))) {
      fail_command("cannot read {} at byte {}", path_, position_);
    }
  }

  std::string path_;
  std::ifstream stream_;
  std::uint64_t size_ = 0;
  std::uint64_t position_ = 0;
  std::string bytes_;
};

// Segments do not name their topic, but the folders that hold them do.
std::string_view internal_topic_of(const std::filesystem::path& file) {
  for (const auto& folder : std::filesystem::absolute(file).lexically_normal().parent_path()) {
    for (const std::string_view topic : kInternalTopics) {
      if (folder.native().starts_with(topic)) return topic;
    }
  }
  return {};
}

// The records borrow from the reader that this returns.
Result<RecordReader> read_records(BatchView batch, std::vector<RecordView>& records) {
  BATON_TRY(batch.verify_checksum());
  BATON_ASSIGN(RecordReader reader, RecordReader::open(batch));
  while (const RecordView* record = reader.next()) records.push_back(*record);
  BATON_TRY(reader.status());
  return reader;
}

}  // namespace

void dump(const GlobalOptions& global, const DumpOptions& options) {
  SegmentFile file(options.file);
  const std::string_view internal_topic = internal_topic_of(options.file);
  std::int64_t damaged_batches = 0;
  while (!file.at_end()) {
    BatchReport report{
        .file_position = file.position(), .batch = file.next(), .internal_topic = internal_topic};
    const Result<RecordReader> reader = read_records(report.batch, report.records);
    if (!reader) {
      report.damage = reader.error().message;
      ++damaged_batches;
    }
    if (!reader || options.batches_only) report.records.clear();
    global.json ? print_line(to_json(report)) : print(to_text(report));
  }
  if (damaged_batches > 0) {
    fail_command("{} is damaged in {}", options.file.string(), counted(damaged_batches, "place"));
  }
}

}  // namespace baton::cli
