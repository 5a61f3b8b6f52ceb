#include "tests/faults/testbed.h"

#include <sys/resource.h>
#include <algorithm>
#include <fstream>
#include <list>
#include <optional>

#include "base/text.h"
#include "tests/faults/history.h"
#include "tests/faults/note.h"
#include "tests/support/catch.h"
#include "tests/support/programs.h"

namespace baton::test {
namespace {

using enum FaultKind;

int node_host(int target) { return target - 1; }
int etcd_host(int target) { return kServers + target - 1; }

ClusterOptions options_on(const Network& network, const Settings& settings) {
  // Shorter than the defaults, so that a short run sees evictions, returning leaders and checkpoints.
  ClusterOptions options{.nodes = kServers,
                         .settings = {{"replica.lag.time.max.ms", "2000"},
                                      {"leader.imbalance.check.interval.seconds", "1"},
                                      {"log.flush.offset.checkpoint.interval.ms", "3000"}},
                         .etcd_hosts = {}};
  options.settings["log.retention.check.interval.ms"] = "200";
  // Compacting the offsets topic would hide commits from the checker. CompactedLoad has a topic of its own.
  options.settings["min.compaction.lag.ms"] = "31536000000";
  for (const auto& [name, value] : settings) options.settings[name] = value;
  for (int target = 1; target <= kServers; ++target) {
    options.node_hosts.push_back(network.host(node_host(target)));
    options.etcd_hosts.push_back(network.host(etcd_host(target)));
  }
  return options;
}

// The host whose process the fault harms; none if it cuts links.
std::optional<int> victim_of(const Fault& fault) {
  if (fault.kind <= kWipeNode) return node_host(fault.target);
  if (fault.kind <= kPauseEtcd) return etcd_host(fault.target);
  return std::nullopt;
}

std::vector<std::pair<int, int>> links_of(const Fault& fault) {
  const auto [kind, target, start, duration] = fault;
  std::vector<std::pair<int, int>> links;
  const auto add = [&](int a, int b) {
    if (a != b) links.emplace_back(std::minmax(a, b));
  };
  if (kind == kCutNodeFromNextNode) add(node_host(target), node_host((target % kServers) + 1));
  if (kind == kCutNodeFromOneEtcd) add(node_host(target), etcd_host(target));
  for (int other = 1; other <= kServers; ++other) {
    if (kind == kCutNodeFromNodes || kind == kCutNodeFromAll) add(node_host(target), node_host(other));
    if (kind == kCutNodeFromEtcd || kind == kCutNodeFromAll) add(node_host(target), etcd_host(other));
    if (kind == kCutEtcdFromEtcd) add(etcd_host(target), etcd_host(other));
  }
  return links;
}

// With 0 every write fails, even an overwrite, as on a full copy-on-write file system.
void limit_file_size(const Process& process, rlim_t bytes) {
  const rlimit limit{.rlim_cur = bytes, .rlim_max = RLIM_INFINITY};
  REQUIRE(prlimit(process.pid(), RLIMIT_FSIZE, &limit, nullptr) == 0);
}

// In the first record of a partition that no other node's flips touch. A node that has been wiped may lack
// it.
void flip_a_bit(const BrokerProcess& node, PartitionIndex partition) {
  constexpr std::streamoff kInFirstRecord = 66;
  std::error_code missing;
  for (const auto& topic : std::filesystem::directory_iterator(node.data_dir() / "logs" / kTopic, missing)) {
    std::fstream file(topic.path() / std::to_string(partition) / (std::string(20, '0') + ".log"),
                      std::ios::binary | std::ios::in | std::ios::out);
    const int byte = file.seekg(kInFirstRecord).get();
    file.seekp(kInFirstRecord).put(static_cast<char>(byte ^ 1));
  }
}

std::string_view last_line(std::string_view log) {
  const std::string_view lines = trim(log);
  return lines.substr(lines.rfind('\n') + 1);
}

}  // namespace

Testbed::Testbed(const Settings& settings)
    : network_(2 * kServers), cluster_(options_on(network_, settings)) {
  for (NodeId id = 1; id <= kServers; ++id) clocks_.emplace_back(cluster_.node(id));
  REQUIRE(run_program({"etcdctl", "--endpoints", cluster_.etcd().endpoint(0), "--command-timeout=60s",
                       "snapshot", "save", folder_.path() / "snapshot"})
              .exit_code == 0);
}

bool Testbed::try_begin(const Fault& fault) {
  if (const std::optional<int> victim = victim_of(fault)) {
    if (harmed_.contains(*victim) || !harm_process(fault)) return false;
    harmed_.insert(*victim);
  }
  for (const Link& link : links_of(fault)) {
    network_.cut(link.first, link.second);
    cuts_.insert(link);
  }
  set_condition(fault, true);
  note("begin: " + to_string(fault));
  return true;
}

bool Testbed::try_end(const Fault& fault) {
  if (const std::optional<int> victim = victim_of(fault)) {
    if (!restore_process(fault)) return false;
    harmed_.erase(*victim);
  }
  for (const Link& link : links_of(fault)) {
    cuts_.erase(cuts_.find(link));
    if (!cuts_.contains(link)) network_.heal(link.first, link.second);
  }
  set_condition(fault, false);
  note("end:   " + to_string(fault));
  return true;
}

void Testbed::play(std::span<const Fault> schedule) {
  const Instant began = steady_now() - schedule.front().start;
  std::list<Fault> waiting(schedule.begin(), schedule.end());
  std::list<std::pair<Fault, Instant>> under_way;
  const auto step = [&] {
    restart_nodes_that_gave_up();
    under_way.remove_if(
        [&](const auto& entry) { return steady_now() >= entry.second && try_end(entry.first); });
    waiting.remove_if([&](const Fault& fault) {
      if (steady_now() < began + fault.start || !try_begin(fault)) return false;
      under_way.emplace_back(fault, steady_now() + fault.duration);
      return true;
    });
    return waiting.empty() && under_way.empty() && is_ready(1) && is_ready(2) && is_ready(3);
  };
  if (!eventually(step, schedule.back().start + kPatience)) FAIL("a node did not stop, or did not start");
}

bool Testbed::harm_process(const Fault& fault) {
  BrokerProcess& node = cluster_.node(fault.target);
  const int member = fault.target - 1;
  if ((fault.kind == kStopNode || fault.kind == kFillDisk) && !is_ready(fault.target)) return false;

  if (fault.kind == kKillNode || fault.kind == kWipeNode) node.kill();
  if (fault.kind == kWipeNode) REQUIRE(std::filesystem::remove_all(node.data_dir()) > 0);
  if (fault.kind == kPauseNode) node.process().signal(SIGSTOP);
  if (fault.kind == kStopNode) node.request_stop();
  if (fault.kind == kFillDisk) limit_file_size(node.process(), 0);
  if (fault.kind == kKillEtcd) cluster_.etcd().kill(member);
  if (fault.kind == kPauseEtcd) cluster_.etcd().process(member).signal(SIGSTOP);
  return true;
}

bool Testbed::restore_process(const Fault& fault) {
  BrokerProcess& node = cluster_.node(fault.target);
  const int member = fault.target - 1;
  if (fault.kind == kStopNode && node.process().is_running()) return false;

  if (fault.kind == kStopNode) node.stop();
  if (fault.kind == kKillNode || fault.kind == kWipeNode || fault.kind == kStopNode) node.launch();
  if (fault.kind == kPauseNode) node.process().signal(SIGCONT);
  if (fault.kind == kFillDisk) limit_file_size(node.process(), RLIM_INFINITY);
  if (fault.kind == kKillEtcd) cluster_.etcd().launch(member);
  if (fault.kind == kPauseEtcd) cluster_.etcd().process(member).signal(SIGCONT);
  return true;
}

void Testbed::set_condition(const Fault& fault, bool is_on) {
  constexpr int kGrpcPort = 7092;
  const int target = fault.target;
  if (fault.kind == kHideNode)
    network_.set_hidden(node_host(target), kGrpcPort,
                        {node_host((target % kServers) + 1), node_host(((target + 1) % kServers) + 1)},
                        is_on);
  if (fault.kind == kFlipBit && is_on) flip_a_bit(cluster_.node(target), target);
  if (fault.kind == kLeapClock)
    clocks_.at(static_cast<std::size_t>(target - 1)).shift(std::chrono::days(is_on ? 8 : 0));
}

void Testbed::restore_etcd_and_recover() {
  note("restore etcd");
  cluster_.etcd().restore(folder_.path() / "snapshot");
  Arguments recovery{batond_path(), "--etcd", cluster_.etcd().endpoints(), "--recover"};
  for (NodeId id = 1; id <= kServers; ++id) {
    REQUIRE(cluster_.node(id).process().wait_for_err("etcd lacks changes that this node has seen"));
    recovery.push_back(cluster_.node(id).data_dir());
  }
  for (NodeId id = 1; id <= kServers; ++id) cluster_.node(id).kill();
  const Outcome recovered = run_program(recovery);
  INFO(recovered.out << recovered.err);
  REQUIRE(recovered.exit_code == 0);
  for (NodeId id = 1; id <= kServers; ++id) cluster_.node(id).start();
}

bool Testbed::is_ready(NodeId id) { return cluster_.node(id).process().err().contains(" ready "); }

void Testbed::restart_nodes_that_gave_up() {
  for (NodeId id = 1; id <= kServers; ++id) {
    BrokerProcess& node = cluster_.node(id);
    if (harmed_.contains(node_host(id)) || node.process().is_running()) continue;
    const std::string log = node.process().err();
    const bool gave_up = !is_ready(id) && last_line(log).contains("etcd at ");
    if (node.wait_for_exit() != 1 || !gave_up) FAIL("node " << id << " ended unasked:\n" << log);
    note(fmt::format("node {} starts again after: {}", id, last_line(log)));
    node.launch();
  }
}

}  // namespace baton::test
