#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "proto/batch_builder.h"

namespace baton::test {

using Values = std::vector<std::string>;

std::string batch_of_records(const std::vector<NewRecord>& records, Compression codec = Compression::kNone,
                             const ProducerStamp& producer = {});
// One record without a key.
std::string batch_of(std::string_view value, TimestampMs timestamp = 1, const ProducerStamp& producer = {});
// Records without keys, stamped now.
std::string batch_of_values(const Values& values, Compression codec = Compression::kNone,
                            const ProducerStamp& producer = {});

}  // namespace baton::test
