#include <nlohmann/json.hpp>

#include "tests/mirrors/sites.h"
#include "tests/support/programs.h"

namespace baton::test::sdk {
namespace {

TEST_CASE_METHOD(Sites, "baton mirror takes a move from its dry run to its end") {
  const auto mirror = [&](Arguments arguments, int exit_code = 0) {
    arguments.insert(arguments.begin(), {baton_path(), "-b", copy.address(), "mirror"});
    const Outcome outcome = run_program(arguments);
    CAPTURE(arguments, outcome.err);
    CHECK(outcome.exit_code == exit_code);
    return exit_code == 0 ? outcome.out : outcome.out + outcome.err;
  };
  const auto status = [&] { return nlohmann::json::parse(mirror({"status", "--json"})); };
  write(3, "orders", std::string(1000, 'x'));
  there.alter_consumer_group_offsets("billing", {{kOrders, {.offset = 1}}});
  there.create_queue({"packing", {"orders"}});

  CHECK(contains(mirror({"create", "old"}, 2), "give --from"));
  const std::string plan = mirror({"create", "old", "--from", source.kafka_address(), "--dry-run"});
  CHECK(contains(plan, "To copy: 1 topic of 3."));
  CHECK(contains(plan, "KiB, the offsets of 1 group, and 0 access rules."));
  CHECK(contains(plan, "share group 'packing' is not copied"));
  CHECK(status().empty());

  CHECK(contains(mirror({"create", "old", "--from", source.kafka_address(), "--rate", "5M"}),
                 "Created mirror old."));
  CHECK(contains(mirror({"create", "old", "--from", source.kafka_address()}, 1), "already exists"));
  await_copy(here, "orders", 3);
  CHECK(contains(mirror({"status", "old"}), "at up to 5 MiB/s"));
  mirror({"alter", "old", "--rate", "0"});
  mirror({"pause", "old"});
  CHECK(status()[0]["paused"] == true);
  CHECK(status()[0]["bytes_per_second"] == 0);
  CHECK(contains(mirror({"promote", "old"}, 1), "is paused"));
  mirror({"resume", "old"});
  CHECK(contains(mirror({"promote", "old", "--timeout", "1ms"}, 1),
                 "orders was not promoted: its time ran out"));
  CHECK(contains(mirror({"promote", "old", "-t", "missing"}, 1), "no copy of topic 'missing'"));
  CHECK(nlohmann::json::parse(mirror({"promote", "old", "--json"}))[0]["state"] == "promoted");
  CHECK(contains(mirror({"delete", "old"}), "Deleted mirror old."));
  CHECK(contains(mirror({"status"}), "There are no mirrors."));
}

}  // namespace
}  // namespace baton::test::sdk
