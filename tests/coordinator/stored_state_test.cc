#include <algorithm>
#include <random>

#include "coordinator/groups/shard.h"
#include "coordinator/incremental/stored_state.h"
#include "tests/support/catch.h"
#include "tests/support/coordinator/fakes.h"

namespace baton::test {
namespace {

void replay_into(coordinator::StoredState& state, const coordinator::StateRecord& record) {
  const auto apply = [&state](const auto& kind) {
    if constexpr (requires { state.apply(kind); }) state.apply(kind);
  };
  std::visit(apply, offsets_topic::decode(record.key, record.value).value());
}

void restore_into(coordinator::Shard& shard, const offsets_topic::Record& record) {
  const auto [key, value] = offsets_topic::encode(record);
  ok(shard.restore(key, value.value()));
}

// Adds, changes or removes a member or a grant.
void write_at_random(coordinator::StoredState& state, std::mt19937& random) {
  const std::string member_id = fmt::format("m{}", random() % 4);
  const TopicPartition where{"orders", static_cast<PartitionIndex>(random() % 6)};
  std::optional<offsets_topic::StoredGrant> grant = state.find_grant(where);
  if (!state.members().contains(member_id) || random() % 4 == 0) {
    state.write_member(member_id, {{.epoch = state.group().epoch, .parked = random() % 2 == 0}});
  } else if (state.grants_of(member_id).empty() && random() % 2 == 0) {
    state.write_member(member_id, std::nullopt);
  } else if (!grant) {
    state.write_group({{.epoch = state.group().epoch + 1}});
    state.write_grant(where, {{member_id, state.group().epoch}});
  } else if (!grant->revoked) {
    grant->revoked = true;
    state.write_grant(where, grant);
  } else {
    state.write_grant(where, std::nullopt);
  }
}

TEST_CASE("A flush can be cut short without leaving a grant to nobody and can be replayed in any order") {
  std::mt19937 random(1);
  coordinator::StoredState live("billing");
  coordinator::StoredState in_order("billing");
  coordinator::StoredState shuffled("billing");
  for (int round = 1; round <= 500; ++round) {
    for (auto writes = random() % 12; writes > 0; --writes) write_at_random(live, random);
    if (round % 100 == 0) live.write_tombstones();
    coordinator::Step step;
    live.flush(step);

    for (const coordinator::StateRecord& record : step.records) {
      replay_into(in_order, record);
      for (const auto& [where, grant] : in_order.grants())
        REQUIRE(in_order.members().contains(grant.member_id));
    }
    std::ranges::shuffle(step.records, random);
    for (const coordinator::StateRecord& record : step.records) replay_into(shuffled, record);
    REQUIRE(shuffled.has_group_record() == live.has_group_record());
    REQUIRE((shuffled.group() == live.group()));
    REQUIRE((shuffled.members() == live.members()));
    REQUIRE((shuffled.grants() == live.grants()));
    for (const auto& [id, member] : live.members()) {
      REQUIRE((shuffled.grants_of(id) == live.grants_of(id)));
      REQUIRE(shuffled.is_releasing(id) ==
              !live.partitions_of(id, &offsets_topic::StoredGrant::revoked).empty());
    }
  }
}

TEST_CASE("A group loaded from a damaged log drops a grant to nobody and never repeats an epoch") {
  MemoryCatalog topics;
  const TopicId orders = topics.create("orders", 1);
  const coordinator::Options options;
  coordinator::Shard shard(options, topics, nullptr, std::make_shared<Budget>(1));
  restore_into(shard, offsets_topic::GrantRecord{"billing", {"orders", 0}, {{"gone", 7, orders}}});
  restore_into(shard, offsets_topic::IncrementalGroupRecord{"billing", {{.epoch = 6}}});
  coordinator::Step step;
  shard.resume(step);
  CHECK(step.records.empty());

  const auto reply = ok(shard.handle(coordinator::ConsumerHeartbeatRequest{.group_id = "billing",
                                                                           .member_id = "alice",
                                                                           .rebalance_timeout = Millis(1000),
                                                                           .requested = {{{"orders"}}}},
                                     step));
  CHECK(reply.epoch == 8);
  CHECK(reply.assignment == std::vector<coordinator::PartitionsOfTopic>{{orders, {0}}});
}

TEST_CASE("A classic member cannot join with a promised id that another member has taken") {
  MemoryCatalog topics;
  const coordinator::Options options;
  coordinator::Shard shard(options, topics, nullptr, std::make_shared<Budget>(1));
  coordinator::Step step;
  const auto join_by_heartbeat = [&](const std::string& id) {
    ok(shard.handle(coordinator::ConsumerHeartbeatRequest{.group_id = "billing",
                                                          .member_id = id,
                                                          .rebalance_timeout = Millis(1000),
                                                          .requested = {{{"orders"}}}},
                    step));
  };
  coordinator::JoinRequest request{.group_id = "billing",
                                   .session_timeout = Millis(1000),
                                   .protocol_type = std::string(kConsumerProtocolType),
                                   .protocols = {{"range", encode_subscription({.topics = {"orders"}})}}};
  join_by_heartbeat("alice");
  shard.handle(request, "bob", [](const auto&) {}, step);
  join_by_heartbeat("bob");

  ErrorCode answer = ErrorCode::kNone;
  request.member_id = "bob";
  shard.handle(
      request, "unused", [&](const Result<coordinator::JoinReply>& reply) { answer = code_of(reply); }, step);
  for (Callback<Status>& reply : step.replies) reply({});
  CHECK(answer == ErrorCode::kUnknownMemberId);
  CHECK(ok(shard.handle(coordinator::DescribeGroupRequest{"billing"}, step)).members.size() == 2);
}

}  // namespace
}  // namespace baton::test
