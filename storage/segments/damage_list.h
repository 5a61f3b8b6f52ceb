#pragma once

#include <baton/types.h>

#include <map>
#include <optional>
#include <tuple>

namespace baton::storage {

// The ranges of offsets whose records are known to be damaged or missing.
class DamageList {
 public:
  // From `first` to just before `end`. Returns whether that is news.
  bool add(Offset first, Offset end);
  bool add(const DamageList& other);
  void forget_before(Offset offset);
  void forget_from(Offset offset);

  std::optional<Offset> first() const;

  // What a recovery point stores, in order.
  static auto fields(auto& self) { return std::tie(self.ends_); }

 private:
  // By first offset. The ranges may overlap.
  std::map<Offset, Offset> ends_;
};

}  // namespace baton::storage
