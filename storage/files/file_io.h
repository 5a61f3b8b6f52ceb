#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "storage/files/file_system.h"

// Common sequences of calls on the file interface.
namespace baton::storage {

Status write_at(File& file, std::uint64_t position, std::string_view bytes);

// Up to `size` bytes; fewer only at the end of the file.
Result<std::string> read_at(File& file, std::uint64_t position, std::size_t size);

// Nothing if there is no such file.
Result<std::optional<std::string>> read_file(FileSystem& files, const std::string& path);

// Creates the file, or empties the one that is there.
Result<std::shared_ptr<File>> create_empty(FileSystem& files, const std::string& path);

// Gives `folder`/`name` the contents `bytes`, durably. A crash leaves the old contents or the new.
Status replace_file(FileSystem& files, const std::string& folder, std::string_view name,
                    std::string_view bytes);

}  // namespace baton::storage
