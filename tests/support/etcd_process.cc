#include "tests/support/etcd_process.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <iterator>
#include <stdexcept>

#include "client/testing/harness/harness.h"

namespace baton::test {
namespace {

// A lone member cannot lose an election, so only its start depends on the timeout.
constexpr int kLoneElectionMs = 100;
constexpr int kElectionMs = 500;
constexpr int kHeartbeatsPerElection = 10;
constexpr int kUsualClientPort = 2379;
constexpr int kUsualPeerPort = 2380;

std::string etcd_program() {
  const char* chosen = std::getenv("BATON_TEST_ETCD");
  return chosen != nullptr ? chosen : "etcd";
}

sockaddr_in parse_address(const std::string& host_and_port) {
  const std::size_t colon = host_and_port.find(':');
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(static_cast<std::uint16_t>(std::stoi(host_and_port.substr(colon + 1))));
  inet_pton(AF_INET, host_and_port.substr(0, colon).c_str(), &address.sin_addr);
  return address;
}

// Whether the member has a leader and can serve a read.
bool is_healthy(const sockaddr_in& address) {
  const Descriptor link(checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"));
  const timeval patience{.tv_sec = 2};
  setsockopt(link.number(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  if (connect(link.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return false;
  constexpr std::string_view kRequest = "GET /health HTTP/1.0\r\n\r\n";
  send(link.number(), kRequest.data(), kRequest.size(), MSG_NOSIGNAL);
  std::array<char, 1024> reply{};
  recv(link.number(), reply.data(), reply.size() - 1, MSG_WAITALL);
  return std::string_view(reply.data()).contains(R"("health":"true")");
}

bool is_paused(const Process& process) {
  siginfo_t state{};
  waitid(P_PID, static_cast<id_t>(process.pid()), &state, WSTOPPED | WNOHANG | WNOWAIT);
  return state.si_pid != 0;
}

}  // namespace

EtcdCluster::Port::Port(const Host& host, int usual) {
  if (host.is_loopback()) {
    reservation = Descriptor(checked(harness::reserve_port("127.0.0.1:0"), "reserve a port"));
  }
  address = fmt::format("{}:{}", host.address, reservation.is_open() ? port_of(reservation) : usual);
}

EtcdCluster::EtcdCluster(int members) : EtcdCluster(std::vector<Host>(static_cast<std::size_t>(members))) {}

EtcdCluster::EtcdCluster(const std::vector<Host>& hosts, Arguments tls_flags) : flags_(std::move(tls_flags)) {
  for (const Host& host : hosts) {
    members_.push_back({.name = fmt::format("etcd-{}", members_.size()),
                        .host = host,
                        .client = Port(host, kUsualClientPort),
                        .peer = Port(host, kUsualPeerPort)});
    if (!flags_.empty()) members_.back().health.emplace(host, kUsualPeerPort + 1);
  }
  for (Member& member : members_) launch(member);
  wait_until_ready();
}

const std::string& EtcdCluster::endpoint(int member) const {
  return members_.at(static_cast<std::size_t>(member)).client.address;
}

std::string EtcdCluster::endpoints() const {
  std::string list;
  for (const Member& member : members_) list += (list.empty() ? "" : ",") + member.client.address;
  return list;
}

int EtcdCluster::size() const { return static_cast<int>(members_.size()); }

Process& EtcdCluster::process(int member) { return *at(member).process; }

void EtcdCluster::kill(int member) { at(member).process.reset(); }

void EtcdCluster::start(int member) {
  launch(member);
  wait_until_ready();
}

void EtcdCluster::launch(int member) {
  if (at(member).process) throw std::logic_error(at(member).name + " is already started");
  launch(at(member));
}

void EtcdCluster::wipe() {
  erase_data();
  for (Member& member : members_) launch(member);
  wait_until_ready();
}

void EtcdCluster::restore(const std::filesystem::path& snapshot) {
  erase_data();
  for (Member& member : members_) {
    Arguments command = identity_flags(member);
    command.insert(command.begin(), {"etcdctl", "snapshot", "restore", snapshot});
    if (const Outcome restored = run_program(command); restored.exit_code != 0)
      throw std::runtime_error(restored.err);
    launch(member);
  }
  wait_until_ready();
}

void EtcdCluster::erase_data() {
  for (Member& member : members_) {
    member.process.reset();
    std::filesystem::remove_all(folder_.path() / member.name);
  }
}

EtcdCluster::Member& EtcdCluster::at(int member) { return members_.at(static_cast<std::size_t>(member)); }

Arguments EtcdCluster::identity_flags(const Member& member) const {
  std::string peers;
  for (const Member& peer : members_) {
    peers += fmt::format("{}{}=http://{}", peers.empty() ? "" : ",", peer.name, peer.peer.address);
  }
  return {"--name=" + member.name, "--data-dir=" + (folder_.path() / member.name).string(),
          "--initial-advertise-peer-urls=http://" + member.peer.address, "--initial-cluster=" + peers};
}

void EtcdCluster::launch(Member& member) {
  const int election_ms = size() == 1 ? kLoneElectionMs : kElectionMs;
  const std::string client_url = (member.health ? "https://" : "http://") + member.client.address;
  Arguments command{
      etcd_program(),
      "--listen-client-urls=" + client_url,
      "--advertise-client-urls=" + client_url,
      "--listen-peer-urls=http://" + member.peer.address,
      fmt::format("--election-timeout={}", election_ms),
      fmt::format("--heartbeat-interval={}", election_ms / kHeartbeatsPerElection),
      "--pre-vote=true",
      "--logger=zap",
      "--log-level=error",
  };
  std::ranges::move(identity_flags(member), std::back_inserter(command));
  command.insert(command.end(), flags_.begin(), flags_.end());
  if (member.health) command.push_back("--listen-metrics-urls=http://" + member.health->address);
  member.process = std::make_unique<Process>(member.host.run(std::move(command)));
}

void EtcdCluster::wait_until_ready() const {
  std::vector<const Member*> running;
  for (const Member& member : members_) {
    if (member.process && !is_paused(*member.process)) running.push_back(&member);
  }
  if (running.size() <= members_.size() / 2) return;
  for (const Member* member : running) {
    const Process& run = *member->process;
    const sockaddr_in address = parse_address((member->health ? *member->health : member->client).address);
    if (!eventually([&] { return !run.is_running() || is_healthy(address); }) || !run.is_running()) {
      throw std::runtime_error(fmt::format("{} did not become ready:\n{}", member->name, run.err()));
    }
  }
}

}  // namespace baton::test
