#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/zero_copy_stream.h>

#include <cstddef>

#include "proto/compression.h"

namespace baton::broker::grpc_door {

// The largest request, as encoded.
inline constexpr std::size_t kMaxRequestBytes = std::size_t{100} << 20;
static_assert(kMaxRequestBytes >= kMaxInflatedBytes);

// The most items in all the lists and maps of one request. An item of two bytes takes a hundred once it is
// parsed, so the size alone would not bound memory.
inline constexpr std::size_t kMaxRequestItems = 1'000'000;

// Counts without building anything. Malformed input is left for the parser to refuse.
bool has_too_many_items(google::protobuf::io::ZeroCopyInputStream& encoded,
                        const google::protobuf::Descriptor& type);

}  // namespace baton::broker::grpc_door
