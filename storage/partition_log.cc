#include "storage/partition_log.h"

#include "base/buffer.h"

namespace baton::storage {

Status FileSlice::copy_to(std::string& out) const {
  if (size == 0) return {};
  const std::size_t kept = out.size();
  const auto count = file->read(position, extend(out, size));
  if (count == size) return {};
  out.resize(kept);
  BATON_TRY(count);
  return fail(ErrorCode::kKafkaStorageError, "a file ends {} bytes before it should", size - *count);
}

Result<std::string> ReadResult::take_bytes() && {
  BATON_TRY(slice.copy_to(buffer));
  return std::move(buffer);
}

}  // namespace baton::storage
