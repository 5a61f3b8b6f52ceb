#pragma once

#include <memory>

#include "client/consumer/context.h"
#include "client/consumer/membership.h"

namespace baton::client {

// Membership by the incremental protocol: one stream, on which the coordinator pushes grants and revocations.
std::unique_ptr<Membership> make_incremental_membership(Context& context);

}  // namespace baton::client
