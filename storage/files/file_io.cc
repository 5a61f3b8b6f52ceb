#include "storage/files/file_io.h"

#include "base/buffer.h"

namespace baton::storage {

Status write_at(File& file, std::uint64_t position, std::string_view bytes) {
  return file.write(position, std::span(&bytes, 1));
}

Result<std::string> read_at(File& file, std::uint64_t position, std::size_t size) {
  std::string bytes;
  BATON_ASSIGN(const std::size_t count, file.read(position, extend(bytes, size)));
  bytes.resize(count);
  return bytes;
}

Result<std::optional<std::string>> read_file(FileSystem& files, const std::string& path) {
  BATON_ASSIGN(const auto file, files.open(path));
  if (!file) return std::nullopt;
  BATON_ASSIGN(const std::uint64_t size, file->size());
  BATON_ASSIGN(std::string bytes, read_at(*file, 0, size));
  return bytes;
}

Result<std::shared_ptr<File>> create_empty(FileSystem& files, const std::string& path) {
  BATON_ASSIGN(auto file, files.create(path));
  BATON_TRY(file->truncate(0));
  return file;
}

Status replace_file(FileSystem& files, const std::string& folder, std::string_view name,
                    std::string_view bytes) {
  const std::string path = fmt::format("{}/{}", folder, name);
  const std::string draft = path + ".new";
  BATON_ASSIGN(const auto file, create_empty(files, draft));
  BATON_TRY(write_at(*file, 0, bytes));
  BATON_TRY(file->sync());
  BATON_TRY(files.rename(draft, path));
  return files.sync_folder(folder);
}

}  // namespace baton::storage
