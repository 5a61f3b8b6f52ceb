#pragma once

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
  std::shared_ptr<File> find(const void* owner);
  // The owner must have none.
  void insert(const void* owner, std::shared_ptr<File> file);
  void erase(const void* owner);

 private:
  using Entries = std::list<std::pair<const void*, std::shared_ptr<File>>>;

  const std::size_t capacity_;
  std::mutex mutex_;
  // The most recently used comes first.
  Entries entries_;
  std::unordered_map<const void*, Entries::iterator> by_owner_;
};

}  // namespace baton::storage
