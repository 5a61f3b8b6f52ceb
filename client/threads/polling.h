#pragma once

#include <baton/consumer.h>

#include <span>

// For a thread that does nothing but poll one consumer and handle the records.
namespace baton::client {

// Waits for records. Returns none after a wakeup.
Records poll_until_woken(Consumer& consumer);

// Moves each partition back to its first record in `unfinished`, which is the end of one poll.
void rewind(Consumer& consumer, std::span<const Record> unfinished);

}  // namespace baton::client
