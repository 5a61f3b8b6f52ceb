#pragma once

#include <baton/consumer_options.h>

namespace baton::client {

// `options`, with enable_auto_commit decided. Throws kInvalidConfig for a bad value or a contradiction.
ConsumerOptions checked(ConsumerOptions options);

}  // namespace baton::client
