#pragma once

#include <baton/producer.h>

namespace baton::client {

// Checks the options, and decides enable_idempotence if it was left open. Throws kInvalidConfig.
ProducerOptions resolve(ProducerOptions options);

}  // namespace baton::client
