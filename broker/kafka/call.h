#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "storage/partition_log.h"

namespace baton::broker::kafka_door {

// This door's name in an Endpoint.
inline constexpr std::string_view kDoorName = "kafka";

// What is known about a request besides its body.
struct Context {
  std::int16_t version = 0;
  std::string_view client_id;  // Empty if the client gave none.
  std::string_view peer_host;  // The client's IP address.
  std::string_view listener;   // The name of the listener on which it arrived.
};

// The body of a response.
struct Answer {
  // Records that belong before `bytes[position]`, and are sent from where they are.
  struct Splice {
    std::size_t position = 0;
    storage::ReadResult records;
  };

  std::string bytes;
  std::vector<Splice> splices;  // By position.
};

// One request, from its arrival to its answer. It keeps the request's bytes alive.
class Call {
 public:
  virtual ~Call() = default;

  virtual const Context& context() const = 0;
  virtual void answer(Answer answer) = 0;
};

}  // namespace baton::broker::kafka_door
