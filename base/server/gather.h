#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "base/server/executor.h"

namespace baton {

// Calls `start(item, callback)` for each item. Once every callback has had its outcome, on any thread, `done`
// gets them in the items' order.
template <typename Outcome, typename Items, typename Start>
void gather(Items& items, const Start& start, std::type_identity_t<Callback<std::vector<Outcome>>> done) {
  struct Gathering {
    std::vector<Outcome> outcomes;
    std::atomic<std::size_t> missing;
    Callback<std::vector<Outcome>> done;
  };
  if (items.empty()) return done({});
  const auto gathering =
      std::make_shared<Gathering>(std::vector<Outcome>(items.size()), items.size(), std::move(done));
  for (std::size_t index = 0; auto& item : items) {
    start(item, Callback<Outcome>([gathering, index](Outcome outcome) {
            gathering->outcomes[index] = std::move(outcome);
            if (--gathering->missing == 0) gathering->done(std::move(gathering->outcomes));
          }));
    ++index;
  }
}

}  // namespace baton
