#pragma once

#include <absl/container/btree_set.h>

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "base/ids.h"

namespace baton::coordinator {

// The unfinished jobs of each key, in the order of their offsets. Keys are known only by their hashes: two
// that collide share a line, which keeps the order of both.
class KeyLines {
 public:
  using Hash = std::uint64_t;

  struct Line {
    Offset first = 0;
    std::int64_t length = 0;
  };

  // Returns the job that was first in the line before, if any.
  std::optional<Offset> add(Hash key, Offset offset) {
    const std::optional<Offset> before = first_of(key);
    jobs_.emplace(key, offset);
    return before;
  }
  void remove(Hash key, Offset offset) { jobs_.erase({key, offset}); }

  // A job other than the first can be held if it was handed out without key order, or before a redrive.
  void note_held(Hash key) { held_.insert(key); }
  void note_not_held(Hash key) { held_.erase(held_.find(key)); }

  // The only job of the key that may be handed out.
  std::optional<Offset> next_of(Hash key) const { return held_.contains(key) ? std::nullopt : first_of(key); }

  // Those of more than one job.
  std::vector<Line> lines() const {
    std::vector<Line> found;
    for (auto job = jobs_.begin(); job != jobs_.end();) {
      Line line{job->second};
      for (const Hash key = job->first; job != jobs_.end() && job->first == key; ++job) ++line.length;
      if (line.length > 1) found.push_back(line);
    }
    return found;
  }

 private:
  std::optional<Offset> first_of(Hash key) const {
    const auto first = jobs_.lower_bound({key, 0});
    return first != jobs_.end() && first->first == key ? std::optional<Offset>(first->second) : std::nullopt;
  }

  absl::btree_set<std::pair<Hash, std::int64_t>> jobs_;
  absl::btree_multiset<Hash> held_;
};

}  // namespace baton::coordinator
