#pragma once

#include <string>

namespace baton::cli {

// Whether Kafka's protocol answers at HOST:PORT in plain text, for the hint to a user who has named the wrong
// port. It takes a second or two at most.
bool speaks_kafka(const std::string& address);

}  // namespace baton::cli
