#pragma once

#include <memory>

#include "client/consumer/context.h"
#include "client/consumer/membership.h"

namespace baton::client {

// Membership by Kafka's classic protocol: join, sync, heartbeat and leave.
std::unique_ptr<Membership> make_classic_membership(Context& context);

}  // namespace baton::client
