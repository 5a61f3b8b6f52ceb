#pragma once

#include <utility>
#include <vector>

#include "base/result.h"
#include "base/server/executor.h"

namespace baton::broker {

// Takes the parts that fail a check out of a request, and puts their failures back among the outcomes.
class Refusals {
 public:
  template <typename Item, typename Check>
  Refusals(std::vector<Item>& items, const Check& check) {
    std::size_t position = 0;
    std::size_t kept = 0;
    for (; position < items.size(); ++position) {
      if (Status allowed = check(items[position]); !allowed) {
        refused_.emplace_back(position, std::move(allowed).error());
      } else if (kept++ != position) {
        items[kept - 1] = std::move(items[position]);
      }
    }
    items.erase(items.begin() + static_cast<std::ptrdiff_t>(kept), items.end());
  }

  template <typename T>
  std::vector<Result<T>> merged(std::vector<Result<T>> outcomes) const {
    if (refused_.empty()) return outcomes;
    std::vector<Result<T>> all;
    auto next = outcomes.begin();
    for (const auto& [position, failure] : refused_) {
      while (all.size() < position) all.push_back(std::move(*next++));
      all.emplace_back(std::unexpected(failure));
    }
    all.insert(all.end(), std::make_move_iterator(next), std::make_move_iterator(outcomes.end()));
    return all;
  }

  // For a request that can also fail as a whole.
  template <typename T>
  Result<std::vector<Result<T>>> merged(Result<std::vector<Result<T>>> outcomes) const {
    BATON_TRY(outcomes);
    return merged(std::move(*outcomes));
  }

  template <typename Outcomes>
  Callback<Outcomes> before(Callback<Outcomes> done) && {
    if (refused_.empty()) return done;
    return [refusals = std::move(*this), done = std::move(done)](Outcomes outcomes) mutable {
      done(refusals.merged(std::move(outcomes)));
    };
  }

 private:
  std::vector<std::pair<std::size_t, Failure>> refused_;
};

}  // namespace baton::broker
