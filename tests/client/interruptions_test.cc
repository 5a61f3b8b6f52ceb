// Restarts, evictions and lost answers that come at the worst moment.
#include <arpa/inet.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <future>
#include <thread>

#include "client/net/callback_thread.h"
#include "tests/support/sdk/consumer_support.h"

namespace baton::test::consuming {
namespace {

// Relays one connection to a broker, and drops all answers once a request has held `trigger`.
class LossyRelay {
 public:
  LossyRelay(const BrokerProcess& broker, std::string trigger) : trigger_(std::move(trigger)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    REQUIRE(::bind(listener_, generic, size) == 0);
    REQUIRE(::listen(listener_, 1) == 0);
    REQUIRE(::getsockname(listener_, generic, &size) == 0);
    address_ = "127.0.0.1:" + std::to_string(ntohs(address.sin_port));
    const std::string port = broker.address().substr(broker.address().rfind(':') + 1);
    address.sin_port = htons(static_cast<std::uint16_t>(std::stoi(port)));
    REQUIRE(::connect(broker_, generic, size) == 0);
    thread_ = std::thread([this] { serve(); });
  }
  ~LossyRelay() {
    for (const int socket : {listener_, broker_}) ::shutdown(socket, SHUT_RDWR);
    thread_.join();
    for (const int socket : {listener_, broker_}) ::close(socket);
  }
  LossyRelay(const LossyRelay&) = delete;
  LossyRelay& operator=(const LossyRelay&) = delete;

  const std::string& address() const { return address_; }
  int triggers() const { return triggers_; }

 private:
  void serve() {
    const int client = ::accept(listener_, nullptr, nullptr);
    if (client < 0) return;
    std::array<pollfd, 2> ends{{{client, POLLIN, 0}, {broker_, POLLIN, 0}}};
    std::array<char, 4096> buffer{};
    while (::poll(ends.data(), ends.size(), -1) > 0) {
      const bool is_request = ends[0].revents != 0;
      const ssize_t size = ::read(is_request ? client : broker_, buffer.data(), buffer.size());
      if (size <= 0) break;
      const std::string_view bytes(buffer.data(), static_cast<std::size_t>(size));
      if (is_request && bytes.contains(trigger_)) ++triggers_;
      if (is_request || triggers_ == 0)
        ::send(is_request ? broker_ : client, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    }
    ::close(client);
  }

  int listener_ = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  int broker_ = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::string trigger_;
  std::string address_;
  std::atomic<int> triggers_ = 0;
  std::thread thread_;
};

ConsumerOptions static_member(const Site& site, std::string instance) {
  ConsumerOptions options = site.options();
  options.group_instance_id = std::move(instance);
  return options;
}

TEST_CASE("a static leader assigns the partitions that were added while it was away") {
  Site site;
  site.create("orders", 1);
  Reader leader(static_member(site, "a"));
  leader.subscribe({"orders"});
  poll_until({&leader}, [&] { return leader.owned() == 1; });
  leader.consumer->close();
  site.admin.create_partitions("orders", 3);

  Reader restarted(static_member(site, "a"));
  restarted.subscribe({"orders"});
  poll_until({&restarted}, [&] { return restarted.owned() == 3; });
  if (site.is_classic()) CHECK(site.group().generation == 2);
}

TEST_CASE("a partition withheld from a static member finds its owner though that member restarts") {
  Site site(GroupProtocol::kClassic);
  site.create("orders", 2);
  site.create("audit", 1);
  Reader leader(site.options());
  leader.subscribe({"audit"});
  poll_until({&leader}, [&] { return leader.owned() == 1; });
  Reader holder(static_member(site, "a"));
  holder.subscribe({"orders"});
  poll_until({&leader, &holder}, [&] { return holder.owned() == 2; });
  const std::int32_t generation = site.group().generation;

  // The holder polls only until it has joined, so it never releases the partition and asks for round two.
  Reader newcomer(site.options());
  newcomer.subscribe({"orders"});
  const auto holds_up_rebalance = [](const MemberDescription& member) {
    return member.instance_id && member.holds_up_rebalance;
  };
  poll_until({&leader, &newcomer}, [&] {
    const ConsumerGroupDescription group = site.group();
    if (group.state == GroupState::kPreparingRebalance &&
        std::ranges::any_of(group.members, holds_up_rebalance)) {
      holder.poll(0ms);
    }
    return newcomer.rebalances > 0;
  });
  holder.consumer->close();
  Reader restarted(static_member(site, "a"));
  restarted.subscribe({"orders"});
  poll_until({&leader, &newcomer, &restarted},
             [&] { return newcomer.owned() == 1 && restarted.owned() == 1; });
  CHECK(site.group().generation == generation + 2);
}

TEST_CASE("a commit for records of a deleted topic is not stored for its successor") {
  Site site;
  site.create("orders", 1);
  site.fill(kFirst, 10);
  ConsumerOptions options = site.options();
  options.enable_auto_commit = false;
  Reader reader(options);
  reader.consumer->assign({kFirst});
  reader.read(10);
  site.admin.delete_topic("orders");
  site.create("orders", 1);
  REQUIRE(eventually([&] { return reader.warnings("starts over") == 1; }));

  CHECK(code_from([&] { reader.consumer->commit_sync({{kFirst, {10}}}); }) == ErrorCode::kUnknownTopicId);
  CHECK(site.committed(kFirst) == kNoOffset);
  reader.consumer->commit_sync({{kFirst, {reader.consumer->position(kFirst)}}});
  CHECK(site.committed(kFirst) == 0);

  site.producer = Producer({.brokers = {site.broker.address()}});
  site.fill(kFirst, 5);
  reader.read(15);
  reader.consumer->commit_sync({{kFirst, {3}}});
  CHECK(site.committed(kFirst) == 3);
}

TEST_CASE("closing an evicted member fails exactly if records stay uncommitted") {
  Site site;
  site.create("orders", 2);
  site.fill(kFirst, 10);
  Reader reader(site.options());
  reader.subscribe({"orders"});
  reader.read(10);
  const bool committed = GENERATE(true, false);
  if (committed) reader.consumer->commit_sync({{kFirst, {10}}});
  site.admin.remove_members_from_consumer_group("billing", {{site.group().members.at(0).member_id}});
  REQUIRE(eventually([&] { return reader.warnings("no longer a member") > 0; }));

  CHECK(code_from([&] { reader.consumer->close(); }) ==
        (committed ? ErrorCode::kNone : ErrorCode::kCommitFailed));
  CHECK(reader.lost == Partitions{kFirst, kSecond});
}

TEST_CASE("an idle partition is committed automatically after an explicit commit failed") {
  Site site;
  site.create("orders", 1);
  site.fill(kFirst, 10);
  ConsumerOptions options = site.options();
  options.auto_commit_interval = 2 * kPatience;
  Reader reader(options);
  reader.subscribe({"orders"});
  reader.read(10);
  reader.poll(0ms);
  const Offsets oversized{{kFirst, {10, std::string(5000, 'x')}}};
  CHECK(code_from([&] { reader.consumer->commit_sync(oversized); }) == ErrorCode::kOffsetMetadataTooLarge);
  reader.consumer->close();
  CHECK(site.committed(kFirst) == 10);
}

TEST_CASE("a leader waits for the worker to assign while other consumers go on") {
  Site site(GroupProtocol::kClassic);
  site.create("orders", 1);
  Reader bystander(site.options("audit"));
  bystander.subscribe({"orders"});
  poll_until({&bystander}, [&] { return bystander.owned() == 1; });

  // The job stands in for a slow assignor, and lasts until the promise is destroyed.
  auto busy = std::make_unique<std::promise<void>>();
  const auto started = std::make_shared<std::atomic<bool>>(false);
  client::Loop& loop = client::Loop::pick();
  client::Pending job;
  const auto block = [started, end = busy->get_future().share()] {
    *started = true;
    end.wait();
  };
  loop.run([&] { job = client::run_on_worker(loop, block, [] {}); });
  CHECK(eventually([&] { return started->load(); }));
  loop.run([&] { job.cancel(); });

  Reader leader(site.options());
  leader.subscribe({"orders"});
  poll_until({&leader}, [&] {
    GroupState state = GroupState::kEmpty;
    error_from([&] { state = site.group().state; });
    return state == GroupState::kCompletingRebalance;
  });
  site.fill(kFirst, 1);
  bystander.read(1);
  bystander.consumer->commit_sync();
  CHECK(site.group().state == GroupState::kCompletingRebalance);
  busy.reset();
  leader.read(1);
}

TEST_CASE("a change to a topic whose answer is lost is sent once and reported as unknown") {
  Site site;
  const int partitions_after = GENERATE(1, 2, 0);
  if (partitions_after != 1) site.create("orders", 1);
  const LossyRelay relay(site.broker, "orders");
  Admin admin({.brokers = {relay.address()}, .timeout = kPatience, .request_timeout = 1s});
  const Error error = error_from([&] {
    if (partitions_after == 1) admin.create_topic({.name = "orders", .partitions = 1});
    if (partitions_after == 2) admin.create_partitions("orders", 2);
    if (partitions_after == 0) admin.delete_topic("orders");
  });
  CHECK(error.code() == ErrorCode::kTimedOut);
  CHECK(contains(error.what(), "the outcome is unknown"));
  CHECK(eventually([&] { return relay.triggers() == 1; }));
}

TEST_CASE("a change after a broker restart is not put in doubt by the old connection") {
  Site site;
  site.create("orders", 1);
  site.admin.alter_consumer_group_offsets("billing", {{kFirst, {0}}});
  site.broker.kill();
  site.broker.start();
  CHECK_NOTHROW(site.admin.delete_consumer_group("billing"));
  site.broker.kill();
  site.broker.start();
  CHECK_NOTHROW(site.admin.delete_topic("orders"));
}

TEST_CASE("a callback can replace its own producer") {
  Site site;
  site.create("orders", 1);
  std::promise<void> sent;
  const std::future<void> send_returned = sent.get_future();
  std::atomic<bool> replaced = false;
  site.producer.send({.topic = "orders", .value = "old"}, [&](const RecordMetadata&, const Error*) {
    send_returned.wait();
    site.producer = Producer({.brokers = {site.broker.address()}});
    replaced = true;
  });
  sent.set_value();
  REQUIRE(eventually([&] { return replaced.load(); }));
  site.fill(kFirst, 1, "new");
  CHECK(sdk::stored_values(site.broker, kFirst) == std::vector<std::string>{"old", "new"});
}

}  // namespace
}  // namespace baton::test::consuming
