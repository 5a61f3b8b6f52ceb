#include "broker/metadata/store.h"

#include <algorithm>
#include <string_view>
#include <unordered_set>

#include "base/text.h"

namespace baton::broker {

const Entry* Entries::find(std::string_view key) const {
  const auto found = std::ranges::lower_bound(entries, key, std::less<>(), &Entry::key);
  return found != entries.end() && found->key == key ? &*found : nullptr;
}

Status MetadataTxn::check() const {
  if (const std::size_t operations = std::max(guards.size(), writes.size()); operations > kMaxOperations) {
    return fail(ErrorCode::kInvalidRequest, "a metadata transaction has {} operations; the limit is {}",
                operations, kMaxOperations);
  }
  std::size_t bytes = 0;
  for (const Guard& guard : guards) bytes += guard.key.size();
  std::unordered_set<std::string_view> written;
  for (const Write& write : writes) {
    bytes += write.key.size() + (write.value ? write.value->size() : 0);
    if (!written.insert(write.key).second) {
      return fail(ErrorCode::kInvalidRequest, "a metadata transaction writes {} twice", quote(write.key));
    }
  }
  if (bytes > kMaxBytes) {
    return fail(ErrorCode::kInvalidRequest, "a metadata transaction has {} bytes; the limit is {}", bytes,
                kMaxBytes);
  }
  return {};
}

}  // namespace baton::broker
