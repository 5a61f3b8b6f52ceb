#include "tests/support/network.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <fstream>
#include <future>
#include <stdexcept>

namespace baton::test {
namespace {

bool raise_loopback() {
  const Descriptor control(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq request{};
  std::ranges::copy("lo", request.ifr_name);
  request.ifr_flags = IFF_UP;
  return ioctl(control.number(), SIOCSIFFLAGS, &request) == 0;
}

bool become_router() {
  if (unshare(CLONE_NEWNET) != 0 || !raise_loopback()) return false;
  return (std::ofstream("/proc/sys/net/ipv4/ip_forward") << "1\n" << std::flush).good();
}

const bool kIsRouter = become_router();

// Each Network has addresses of its own, which no client of an earlier test still dials.
int next_subnet() {
  static int made = 0;
  return made++ % 256;
}

Descriptor make_namespace() {
  const auto enter_new_one = [] {
    checked(unshare(CLONE_NEWNET), "unshare");
    return Descriptor(checked(open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC), "open a namespace"));
  };
  return std::async(std::launch::async, enter_new_one).get();
}

Arguments ip_batch() { return {"ip", "-batch", "-"}; }

void run_script(const Arguments& program, const std::string& script) {
  const Outcome outcome = run_program(program, script);
  if (outcome.exit_code != 0) throw std::runtime_error(fmt::format("{}failed: {}", script, outcome.err));
}

}  // namespace

bool Network::is_available() { return kIsRouter && is_installed("ip") && is_installed("nsenter"); }

Network::Network(int hosts) : subnet_(next_subnet()) {
  if (!is_available()) throw std::runtime_error("a Network needs root, network namespaces and iproute2");
  for (int host = 0; host < hosts; ++host) {
    namespaces_.push_back(make_namespace());
    connect(host);
  }
}

// The links go with the namespaces.
Network::~Network() { heal(); }

std::string Network::address(int host) const { return fmt::format("10.77.{}.{}", subnet_, host + 1); }

Arguments Network::inside(int host, Arguments command) const {
  return this->host(host).run(std::move(command));
}

Host Network::host(int host) const {
  return {.address = address(host), .launcher = {"nsenter", "--net=" + namespace_path(host), "--"}};
}

void Network::cut(int a, int b) {
  if (cuts_.insert(std::minmax(a, b)).second) change_rules("add", a, b);
}

void Network::heal(int a, int b) {
  if (cuts_.erase(std::minmax(a, b)) > 0) change_rules("delete", a, b);
}

void Network::heal() {
  for (const auto& [a, b] : std::exchange(cuts_, {})) change_rules("delete", a, b);
}

void Network::set_hidden(int host, int port, const std::vector<int>& from, bool is_hidden) const {
  for (const int other : from) {
    run_script(ip_batch(), fmt::format("rule {} from {} to {} ipproto tcp dport {} blackhole\n",
                                       is_hidden ? "add" : "delete", address(other), address(host), port));
  }
}

void Network::connect(int host) {
  run_script(ip_batch(), fmt::format("link add name {0} type veth peer name eth0 netns {1}\n"
                                     "address add {2} peer {3} dev {0}\n"
                                     "link set {0} up\n",
                                     link_name(host), namespace_path(host), router_address(), address(host)));
  run_script(inside(host, ip_batch()), fmt::format("address add {0} peer {1} dev eth0\n"
                                                   "link set lo up\n"
                                                   "link set eth0 up\n"
                                                   "route add default via {1}\n",
                                                   address(host), router_address()));
}

std::string Network::namespace_path(int host) const {
  return fmt::format("/proc/{}/fd/{}", getpid(), namespaces_.at(static_cast<std::size_t>(host)).number());
}

std::string Network::link_name(int host) const { return fmt::format("net{}host{}", subnet_, host); }

std::string Network::router_address() const { return fmt::format("10.77.{}.254", subnet_); }

// The priority keeps a deletion from matching the rules of set_hidden().
void Network::change_rules(std::string_view verb, int a, int b) const {
  run_script(ip_batch(), fmt::format("rule {0} priority 100 from {1} to {2} blackhole\n"
                                     "rule {0} priority 100 from {2} to {1} blackhole\n",
                                     verb, address(a), address(b)));
}

}  // namespace baton::test
