#pragma once

#include <iterator>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "storage/files/file_system.h"

namespace baton::storage {

// Keeps the most recently used files open, each under the address of its owner. Thread-safe.
class FileCache {
 public:
  explicit FileCache(std::size_t capacity) : capacity_(capacity) {}

  // Null if the owner has no file here.
  std::shared_ptr<File> find(const void* owner) {
    const std::scoped_lock lock(mutex_);
    const auto found = by_owner_.find(owner);
    if (found == by_owner_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->second;
  }

  // The owner must have none.
  void insert(const void* owner, std::shared_ptr<File> file) {
    Entries evicted;  // Outlives the lock, because closing a file can be slow.
    const std::scoped_lock lock(mutex_);
    entries_.emplace_front(owner, std::move(file));
    by_owner_.emplace(owner, entries_.begin());
    if (entries_.size() <= capacity_) return;
    by_owner_.erase(entries_.back().first);
    evicted.splice(evicted.end(), entries_, std::prev(entries_.end()));
  }

  void erase(const void* owner) {
    Entries evicted;
    const std::scoped_lock lock(mutex_);
    if (const auto found = by_owner_.extract(owner)) evicted.splice(evicted.end(), entries_, found.mapped());
  }

 private:
  using Entries = std::list<std::pair<const void*, std::shared_ptr<File>>>;

  const std::size_t capacity_;
  std::mutex mutex_;
  // The most recently used comes first.
  Entries entries_;
  std::unordered_map<const void*, Entries::iterator> by_owner_;
};

}  // namespace baton::storage
