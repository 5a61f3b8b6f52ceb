#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "proto/kafka/api.h"

// Reads and writes the body of any request or response. headers.h has what precedes a body.
namespace baton::kafka {

// The most array elements in one message, at all depths together.
inline constexpr std::size_t kMaxItemsPerMessage = 1'000'000;

// Where a FetchedRecords' external bytes belong: just before `position` in the encoder's output.
struct Gap {
  std::size_t position = 0;
  std::size_t size_bytes = 0;

  bool operator==(const Gap&) const = default;
};

// A ProduceRequest borrows its records from `body`; everything else is copied. Unknown tags are skipped, and
// so are bytes after the message's end, as Kafka does. Memory grows with the elements that are really there,
// not with the counts that `body` claims.
//
// Fails with kUnsupportedVersion outside the API's range, and with kInvalidRequest, naming the field and the
// cause, on malformed bytes or more than kMaxItemsPerMessage.
template <typename Message>
Result<Message> decode(std::string_view body, Version version);

// Gives the code to send in place of another.
using ErrorMap = ErrorCode (*)(ApiKey, Version, ErrorCode);

// Appends to `out`. `version` must be in the API's range. Text is cut to kMaxStringBytes, all that Kafka
// allows. Returns a Gap for each FetchedRecords that has external bytes, in the message's order.
// Unless `errors` is null, every error code but kNone goes through it.
template <typename Message>
std::vector<Gap> encode(const Message& message, Version version, std::string& out, ErrorMap errors = nullptr);

}  // namespace baton::kafka
