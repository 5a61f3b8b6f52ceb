#pragma once

#include <baton/admin.h>

namespace baton::test {

// However many calls that takes.
inline std::int64_t exact_count(Admin& admin, const TopicPartition& where, Offset from) {
  std::int64_t records = 0;
  for (std::optional<Offset> next = from; next;) {
    const RecordCount count = admin.count_records({{where, *next}}).at(where);
    records += count.records - count.estimated_records;
    next = count.estimated_from;
  }
  return records;
}

}  // namespace baton::test
