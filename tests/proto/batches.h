#pragma once

#include <baton/types.h>

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "proto/bytes.h"
#include "proto/record_batch.h"

// Sample bytes for the tests of formats, and ways to damage and read them.
namespace baton::test {

inline constexpr std::array kAllCodecs{Compression::kNone, Compression::kGzip, Compression::kSnappy,
                                       Compression::kLz4, Compression::kZstd};

std::string from_hex(std::string_view hex);

// The sample batch has three records, stamped 500, 900 and 100 ms after this time.
inline constexpr TimestampMs kSampleTime = 1'700'000'000'000;
inline constexpr ProducerStamp kSampleProducer{.id = 77, .epoch = 3, .base_sequence = 40};

// As Baton builds it, and as kafka-python 3.0 does.
std::string sample_batch(Compression codec = Compression::kNone);
std::string python_sample_batch(Compression codec);

// What describe_records() says of it.
std::vector<std::string> sample_records();

// A line for each record, such as "0 +500 'key' null name='value'": its time is relative to kSampleTime.
Result<std::vector<std::string>> describe_records(std::string_view batch);

// A copy with one field changed, under a valid checksum.
template <typename T>
std::string with_field(std::string batch, std::size_t position, T value) {
  store_big_endian(&batch[position], value);
  seal_batch(batch);
  return batch;
}

// A copy with other bytes after the header, under a valid length and checksum.
std::string with_payload(std::string_view batch, std::string_view payload);

}  // namespace baton::test
