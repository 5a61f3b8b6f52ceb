#pragma once

#include <baton/consumer.h>

// For a thread that does nothing but poll one consumer and handle the records.
namespace baton::client {

// Waits for records. Returns none after a wakeup.
Records poll_until_woken(Consumer& consumer);

}  // namespace baton::client
