#include "coordinator/groups/connections.h"

#include "coordinator/groups/shard.h"
#include "tests/support/catch.h"
#include "tests/support/coordinator/fakes.h"

namespace baton::test {
namespace {

TEST_CASE("A member that is back on a new connection within its grace stays") {
  using enum coordinator::ConnectionNews::Event;
  constexpr Millis kGrace{1000};
  const Instant start;
  const Instant second = start + Millis(500);
  coordinator::Connections connections;
  for (const char* member : {"back", "gone"}) {
    connections.note({"billing", member, start, kUsed}, kGrace, start);
    connections.note({"billing", member, start, kClosedByClient}, kGrace, start);
  }
  connections.note({"billing", "back", second, kUsed}, kGrace, second);
  CHECK_FALSE(connections.take_overdue(start + kGrace - Millis(1)));
  CHECK(connections.take_overdue(start + kGrace) == "gone");
  CHECK(connections.next_deadline() == coordinator::kNever);
}

TEST_CASE("A grace that is running ends with its setting") {
  using enum coordinator::ConnectionNews::Event;
  const coordinator::Options options{.initial_rebalance_delay = Millis(0)};
  MemoryCatalog catalog;
  catalog.settings.disconnect_grace = Millis(1000);
  coordinator::Shard shard(options, catalog, nullptr, std::make_shared<Budget>(1));
  coordinator::Step step;
  shard.handle(
      {.group_id = "billing",
       .session_timeout = Millis(60'000),
       .protocol_type = "consumer",
       .protocols = {{"range", ""}},
       .supports_member_id_required = false},
      "member", [](const auto& /*joined*/) {}, step);
  for (const auto event : {kUsed, kClosedByClient})
    shard.note_connection({"billing", "member", {}, event}, step);

  const bool is_turned_off = GENERATE(false, true);
  if (is_turned_off) catalog.settings = {};
  step.now += Millis(1000);
  shard.expire(step);
  CHECK(ok(shard.handle(coordinator::DescribeGroupRequest{"billing"}, step)).members.size() ==
        (is_turned_off ? 1 : 0));
}

}  // namespace
}  // namespace baton::test
