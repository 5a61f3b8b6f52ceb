#pragma once

#include "base/result.h"
#include "broker/settings/listener.h"

namespace baton::broker {

// Finds out whether a server could listen on `address`, without opening the port. A failure gives the
// system's own reason, such as "Address already in use".
Status check_can_listen(const HostPort& address);

}  // namespace baton::broker
