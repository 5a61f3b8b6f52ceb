#pragma once

#include <baton/error_code.h>

namespace baton::broker::kafka_door {

// How a transactional producer is refused. No error means "unsupported", and this is the one that every
// client reports at once, without retrying.
inline constexpr ErrorCode kTransactionalIdAuthorizationFailed{53};

}  // namespace baton::broker::kafka_door
