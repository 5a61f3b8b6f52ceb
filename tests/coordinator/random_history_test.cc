#include <random>
#include <set>

#include "tests/coordinator/simulated_node.h"
#include "tests/support/catch.h"

namespace baton::test {
namespace {

using coordinator::Coordinator;
using coordinator::JoinReply;
using coordinator::SyncReply;

constexpr Millis kTick{100};

// Consumers that compete for one partition, while they and their coordinator suffer random faults.
class History {
 public:
  explicit History(unsigned seed) : random_(seed) {
    node_.topics.create("orders", 1);
    node_.start();
    clients_[0].instance_id = "static-0";
    clients_[1].instance_id = "static-1";
  }
  ~History() { node_.stop(); }

  void run_with_faults(int ticks) {
    for (int tick = 0; tick < ticks; ++tick) {
      inject_fault();
      run_tick();
    }
  }

  void run_in_peace(int ticks) {
    node_.log.refuse_appends(0);
    node_.log.commit_held();
    for (int tick = 0; tick < ticks; ++tick) run_tick();
  }

  void check_settled() {
    const auto group = ok(node_.call(coordinator::DescribeGroupRequest{"billing"}));
    CHECK(group.state == GroupState::kStable);
    CHECK(group.members.size() == clients_.size());
    CHECK(std::ranges::count(clients_, true, &Client::owner) == 1);
    CHECK(acknowledged_ == last_sent_);
    CHECK(ok(node_.call(coordinator::FetchOffsetsRequest{"billing"})).at(0).committed.offset ==
          acknowledged_);
    node_.stop();
    CHECK(unanswered_ == 0);
    CHECK(violations_ == std::set<std::string>());
  }

 private:
  struct Client {
    std::string instance_id;
    coordinator::Caller self;
    bool must_join = true;
    bool owner = false;
    int awaited_replies = 0;
    int incarnation = 0;
    int asleep_ticks = 0;
  };

  std::size_t pick(std::size_t count) { return random_() % count; }

  void inject_fault() {
    Client& client = clients_[pick(clients_.size())];
    switch (pick(40)) {
      case 0:
        node_.coordinator().submit(coordinator::LeaveRequest{"billing", {{client.self.member_id}}, true},
                                   [](const auto&) {});
        break;
      case 1:
      case 2:
        client = {.instance_id = client.instance_id, .incarnation = client.incarnation + 1};
        break;
      case 3:
      case 4:
        client.asleep_ticks = static_cast<int>(pick(20));
        break;
      case 5:
        node_.log.hold();
        break;
      case 6:
        node_.log.lose_held(ErrorCode::kNotLeaderOrFollower);
        break;
      case 7:
        node_.log.time_out_held();
        break;
      case 8:
        node_.log.refuse_appends(1);
        break;
      case 9:
        if (pick(4) == 0) restart_node();
        break;
      case 10:
        node_.log.compact();
        break;
      default:
        if (pick(4) == 0) node_.log.commit_held();
    }
  }

  void restart_node() {
    node_.stop();
    if (pick(2) == 0) std::filesystem::remove_all(node_.store_folder());
    node_.start();
  }

  void run_tick() {
    for (Client& client : clients_) {
      if (client.asleep_ticks-- > 0 || client.awaited_replies > 0) continue;
      if (client.must_join) {
        join(client);
      } else {
        work(client);
      }
    }
    node_.coordinator().submit(
        coordinator::FetchOffsetsRequest{"billing"}, [this, floor = acknowledged_](const auto& fetched) {
          const bool lost = fetched && (fetched->empty() ? 0 : fetched->front().committed.offset) < floor;
          if (lost) violations_.insert("an acknowledged commit was lost");
        });
    node_.advance(kTick);
  }

  void join(Client& client) {
    coordinator::JoinRequest request =
        consumer_join("billing", "client-" + std::to_string(&client - clients_.data()));
    request.member_id = client.self.member_id;
    request.instance_id = client.instance_id;
    request.session_timeout = kTick * 6;
    request.rebalance_timeout = kTick * 10;
    request.supports_member_id_required = true;
    client.owner = false;
    node_.coordinator().submit(request,
                               expect<JoinReply>(client, [this, &client](const Result<JoinReply>& reply) {
                                 client.self = {reply->member_id, client.instance_id, reply->generation};
                                 if (!reply->member_id_required) sync(client, *reply);
                               }));
  }

  void sync(Client& client, const JoinReply& joined) {
    coordinator::SyncRequest request{"billing", client.self};
    if (!joined.members.empty() && !joined.skip_assignment) {
      request.assignments = {{joined.members[pick(joined.members.size())].member_id, "orders/0"}};
    }
    node_.coordinator().submit(
        request, expect<SyncReply>(client, [this, &client](const Result<SyncReply>& reply) {
          client.must_join = false;
          client.owner = !reply->assignment.empty();
          newest_generation_ = std::max(newest_generation_, client.self.generation);
          if (client.owner && owners_.try_emplace(client.self.generation, &client).first->second != &client) {
            violations_.insert("one generation had two owners");
          }
        }));
  }

  void work(Client& client) {
    if (!client.owner)
      return node_.coordinator().submit(coordinator::HeartbeatRequest{"billing", client.self},
                                        expect<coordinator::HeartbeatReply>(client, nullptr));
    const auto on_success = [this, offset = ++last_sent_,
                             superseded = client.self.generation < newest_generation_](const auto&) {
      if (superseded) violations_.insert("a stale owner committed");
      acknowledged_ = std::max(acknowledged_, offset);
    };
    node_.coordinator().submit(
        coordinator::CommitRequest{"billing", client.self, {{{"orders", 0}, {}, last_sent_}}},
        expect<coordinator::Outcomes>(client, on_success));
    node_.coordinator().submit(coordinator::HeartbeatRequest{"billing", client.self},
                               expect<coordinator::HeartbeatReply>(client, nullptr));
  }

  // Makes the client wait for a reply, and treats a failure as a consumer would.
  template <typename Reply>
  Callback<Result<Reply>> expect(Client& client, std::function<void(const Result<Reply>&)> on_success) {
    ++unanswered_;
    ++client.awaited_replies;
    return [this, &client, incarnation = client.incarnation, on_success](const Result<Reply>& reply) {
      --unanswered_;
      if (client.incarnation != incarnation) return;
      --client.awaited_replies;
      const ErrorCode code = code_of(reply);
      if (reply && on_success) on_success(reply);
      if (code == ErrorCode::kUnknownMemberId || code == ErrorCode::kFencedInstanceId) client.self = {};
      if (client.self.member_id.empty() || code == ErrorCode::kRebalanceInProgress ||
          code == ErrorCode::kIllegalGeneration) {
        client.must_join = true;
      }
    };
  }

  SimulatedNode node_;
  std::mt19937 random_;
  std::array<Client, 5> clients_;
  std::map<coordinator::Generation, const Client*> owners_;
  coordinator::Generation newest_generation_ = 0;  // That anyone has an assignment in.
  Offset last_sent_ = 0;
  Offset acknowledged_ = 0;
  int unanswered_ = 0;
  std::set<std::string> violations_;
};

TEST_CASE("Random faults lose no commit and admit no stale one and the group then settles") {
  const unsigned seed = GENERATE(range(0U, 30U));
  CAPTURE(seed);
  History history(seed);
  history.run_with_faults(400);
  history.run_in_peace(80);
  history.check_settled();
}

}  // namespace
}  // namespace baton::test
