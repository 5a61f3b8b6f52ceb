#include "client/admin/blocking_cluster.h"

#include <algorithm>

#include "base/host_kind.h"
#include "base/host_port.h"

namespace baton::client {

bool BlockingCluster::is_private() {
  if (has_tls()) return true;
  const auto is_here = [](const std::string& address) {
    return is_loopback(parse_host_port(address).value_or(HostPort()).host);
  };
  return std::ranges::all_of(brokers_, is_here) &&
         std::ranges::all_of(ask_for_nodes(deadline()).nodes(), is_here, &v1::Node::address);
}

}  // namespace baton::client
