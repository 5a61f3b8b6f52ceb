#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/descriptor.h"
#include "tests/support/host.h"
#include "tests/support/skip.h"

namespace baton::test {

// Hosts, counted from 0, that each have a network namespace with a loopback and one IPv4 address. The test is
// their router, and always reaches all of them. The namespaces have no names, so they end with the test's
// processes, even if it is killed.
//
// A test program that uses this class leaves the machine's network before main(), while it has no other
// threads to leave behind. So nothing changes there, and none of its tests reach it. Needs root and iproute2.
class Network {
 public:
  static bool is_available();

  explicit Network(int hosts);
  ~Network();
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;

  // Without a port.
  std::string address(int host) const;
  // `command`, changed so that it runs on that host. It keeps its process id.
  Arguments inside(int host, Arguments command) const;
  // Both of the above, for BrokerOptions, ClusterOptions and EtcdCluster.
  Host host(int host) const;

  // Silently drops every packet between two hosts, as a broken cable does. Repeating a call changes nothing.
  void cut(int a, int b);
  // Drops only what other hosts send to one of its TCP ports. Calls to hide and to reveal must pair up.
  void set_hidden(int host, int port, const std::vector<int>& from, bool is_hidden) const;

  // Mends one link, or all of them.
  void heal(int a, int b);
  void heal();

 private:
  void connect(int host);
  std::string namespace_path(int host) const;
  std::string link_name(int host) const;
  std::string router_address() const;
  void change_rules(std::string_view verb, int a, int b) const;

  int subnet_;
  std::vector<Descriptor> namespaces_;
  std::set<std::pair<int, int>> cuts_;
};

}  // namespace baton::test

#define SKIP_UNLESS_NETWORK() \
  SKIP_UNLESS(::baton::test::Network::is_available(), "root, network namespaces and iproute2")
