#include "storage/files/file_cache.h"

namespace baton::storage {

std::shared_ptr<File> FileCache::find(const void* owner) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_owner_.find(owner);
  if (found == by_owner_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->second;
}

void FileCache::insert(const void* owner, std::shared_ptr<File> file) {
  Entries evicted;  // Outlives the lock, because closing a file can be slow.
  const std::scoped_lock lock(mutex_);
  entries_.emplace_front(owner, std::move(file));
  by_owner_.emplace(owner, entries_.begin());
  if (entries_.size() <= capacity_) return;
  by_owner_.erase(entries_.back().first);
  evicted.splice(evicted.end(), entries_, std::prev(entries_.end()));
}

void FileCache::erase(const void* owner) {
  Entries evicted;
  const std::scoped_lock lock(mutex_);
  if (const auto found = by_owner_.extract(owner)) evicted.splice(evicted.end(), entries_, found.mapped());
}

}  // namespace baton::storage
