#include "client/threads/polling.h"

namespace baton::client {

Records poll_until_woken(Consumer& consumer) {
  try {
    // Records and a wakeup both end a poll at once, so its length does not matter.
    return consumer.poll(std::chrono::minutes(1));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kWakeup) throw;
    return {};
  }
}

}  // namespace baton::client
