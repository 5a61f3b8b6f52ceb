#include "tests/cluster/stage.h"
#include "tests/support/programs.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <utility>

namespace baton::test {
namespace {

namespace fs = std::filesystem;

ClusterOptions first_node_of(ClusterOptions options) {
  options.nodes = 1;
  options.settings.insert({{"broker.session.timeout.ms", "60000"},
                           {"replica.lag.time.max.ms", "600000"},
                           {"auto.leader.rebalance.enable", "false"},
                           {"offsets.topic.num.partitions", "1"},
                           {"offsets.topic.replication.factor", "1"}});
  return options;
}

}  // namespace

Stage::Stage(ClusterOptions options) : TestCluster(first_node_of(options)) {
  REQUIRE(eventually([&] { return etcd_field("controller", "Lease") != 0; }));
  while (size() < options.nodes) add_node();
}

void Stage::create(const Nodes& replicas, const Settings& settings, const std::string& topic) {
  REQUIRE(door(replicas.front()).create(placed_on(replicas, topic), settings).error_code == ErrorCode::kNone);
  for (const NodeId id : replicas) {
    REQUIRE(eventually([&] { return door(id).state(topic).leader_id == replicas.front(); }));
  }
}

void Stage::expire(NodeId id) {
  if (const std::int64_t lease = etcd_field(fmt::format("nodes/{}", id), "Lease"); lease != 0) {
    etcdctl({"lease", "revoke", fmt::format("{:x}", lease)});
  }
}

void Stage::crash(const Nodes& nodes) {
  for (const NodeId id : nodes) node(id).kill();
  for (const NodeId id : nodes) expire(id);
}

void Stage::pause(NodeId id) {
  Process& process = node(id).process();
  process.signal(SIGSTOP);
  // The signal takes effect some time after it is sent.
  const auto is_stopped = [](const fs::directory_entry& thread) {
    std::string status;
    std::getline(std::ifstream(thread.path() / "stat"), status);
    return status.contains(") T ");
  };
  const std::string threads = fmt::format("/proc/{}/task", process.pid());
  REQUIRE(eventually([&] { return std::ranges::all_of(fs::directory_iterator(threads), is_stopped); }));
}

void Stage::resume(NodeId id) { node(id).process().signal(SIGCONT); }

void Stage::await_leader(NodeId id, std::string_view topic) {
  CAPTURE(id, topic);
  REQUIRE(eventually([&] { return door(id).state(topic).leader_id == id; }));
}

void Stage::await_in_sync(NodeId asked, const Nodes& expected, std::string_view topic) {
  Nodes in_sync;
  std::ignore = eventually([&] {
    in_sync = door(asked).state(topic).isr_nodes;
    return in_sync == expected;
  });
  REQUIRE(in_sync == expected);
}

void Stage::await_log(NodeId id, std::string_view text) {
  CAPTURE(id, text);
  REQUIRE(node(id).process().wait_for_err(text));
}

void Stage::await_copies(const Nodes& nodes, const Values& expected) {
  const BrokerProcess& first = node(nodes.front());
  std::ignore = eventually([&] { return values_in(copy_on(first)) == expected; });
  REQUIRE(values_in(copy_on(first)) == expected);
  for (const NodeId id : nodes) {
    CAPTURE(id);
    REQUIRE(eventually([&] { return copy_on(node(id)) == copy_on(first); }));
  }
}

Outcome Stage::cluster_command(Arguments arguments, NodeId asked) {
  arguments.insert(arguments.begin(), {baton_path(), "-b", node(asked).address(), "cluster"});
  return run_program(arguments);
}

std::string Stage::etcdctl(const Arguments& arguments) {
  Arguments command{"etcdctl", "--endpoints", etcd().endpoints(), "--dial-timeout=60s",
                    "--command-timeout=60s"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  const Outcome outcome = run_program(command);
  // A short lease may end by itself just before it is revoked.
  if (outcome.exit_code != 0 && !outcome.err.contains("lease not found")) FAIL("etcdctl: " << outcome.err);
  return outcome.out;
}

std::int64_t Stage::etcd_field(const std::string& key, std::string_view field) {
  const std::string answer = etcdctl({"get", "baton/" + key, "--write-out=fields"});
  const std::string label = fmt::format("\"{}\" : ", field);
  const std::size_t start = answer.find(label);
  return start == std::string::npos ? 0 : std::stoll(answer.substr(start + label.size()));
}

void expect_refusal(BrokerProcess& node, Arguments flags, std::string_view reason) {
  const std::string records = copy_on(node);
  const std::size_t logged = node.log().size();
  const Arguments usual = std::exchange(node.options().flags, std::move(flags));
  node.launch();
  CHECK(node.wait_for_exit() == 1);
  node.options().flags = usual;

  const std::string said = node.log().substr(logged);
  CAPTURE(said, reason);
  CHECK(contains(said, reason));
  CHECK(std::ranges::count(said, '\n') == 1);
  CHECK(copy_on(node) == records);
}

std::vector<fs::path> segments_on(const BrokerProcess& node, std::string_view topic) {
  std::vector<fs::path> segments;
  std::error_code error;  // The node may be removing folders.
  for (fs::recursive_directory_iterator file(node.data_dir() / "logs" / topic, error);
       !error && file != fs::end(file); file.increment(error)) {
    if (file->path().extension() == ".log") segments.push_back(file->path());
  }
  std::ranges::sort(segments);
  return segments;
}

std::string copy_on(const BrokerProcess& node, std::string_view topic) {
  std::string bytes;
  for (const fs::path& segment : segments_on(node, topic)) {
    std::ifstream file(segment, std::ios::binary);
    bytes.append(std::istreambuf_iterator<char>(file), {});
  }
  return bytes;
}

}  // namespace baton::test
