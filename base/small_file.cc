#include "base/small_file.h"

#include <array>
#include <cerrno>
#include <memory>
#include <system_error>

#include "base/text.h"

namespace baton {

Result<std::string> SmallFileReader::read(const std::string& path) const {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  return read(file.get(), path);
}

// `file` is null if opening it has just failed.
Result<std::string> SmallFileReader::read(std::FILE* file, const std::string& name) const {
  std::string bytes;
  std::array<char, 4096> buffer{};
  while (file != nullptr && std::ferror(file) == 0) {
    if (bytes.size() > max_bytes)
      return fail(ErrorCode::kInvalidConfig, "{} is over {} bytes, too large for {}", printable(name),
                  max_bytes, kind);
    if (std::feof(file) != 0) return bytes;
    bytes.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), file));
  }
  const std::string cause = std::generic_category().message(errno);
  return fail(ErrorCode::kInvalidConfig, "cannot read {}: {}", printable(name), cause);
}

}  // namespace baton
