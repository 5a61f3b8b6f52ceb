// Subscriptions by pattern, and assignors that the application wrote.
#include <stdexcept>

#include "tests/support/sdk/consumer_support.h"

namespace baton::test::consuming {
namespace {

using Topics = std::vector<std::string>;
using Group = ConsumerPartitionAssignor::Group;
using Shares = ConsumerPartitionAssignor::Shares;

TEST_CASE("a pattern matches whole names and follows the topics that come and go") {
  Site site;
  site.create("orders", 1);
  ConsumerOptions options = site.options();
  options.assignors = {GENERATE("cooperative-sticky", "range")};
  Reader reader(options);
  reader.consumer->subscribe(SubscriptionPattern{"orders.*"});
  poll_until({&reader}, [&] { return reader.owned() == 1; });

  site.create("reorders", 1);
  site.create("orders2", 1);
  site.fill({"orders2", 0}, 3);
  reader.read(3);
  CHECK(reader.consumer->subscription() == Topics{"orders", "orders2"});
  CHECK(reader.consumer->assignment() == Partitions{kFirst, {"orders2", 0}});

  site.admin.delete_topic("orders");
  poll_until({&reader}, [&] { return reader.consumer->assignment() == Partitions{{"orders2", 0}}; });
  reader.consumer->subscribe(SubscriptionPattern{"order|reorders"});
  poll_until({&reader}, [&] { return reader.consumer->assignment() == Partitions{{"reorders", 0}}; });
  CHECK(reader.consumer->subscription() == Topics{"reorders"});
  CHECK(site.committed({"orders2", 0}) == 3);
}

TEST_CASE("a pattern skips internal topics and waits for its first match") {
  Site site;
  Reader reader(site.options());
  REQUIRE_FALSE(reader.consumer->partitions_for("__consumer_offsets").empty());
  Partitions added;
  reader.consumer->subscribe(SubscriptionPattern{".*"},
                             {.on_partitions_assigned = [&](const Partitions& each) { added = each; }});
  reader.poll(100ms);
  CHECK(reader.consumer->subscription().empty());

  site.create("orders", 1);
  poll_until({&reader}, [&] { return !added.empty(); });
  CHECK(added == Partitions{kFirst});
  CHECK(reader.consumer->subscription() == Topics{"orders"});
  reader.consumer->unsubscribe();
  CHECK(reader.consumer->subscription().empty());
  CHECK(site.group().members.empty());
}

TEST_CASE("an invalid pattern and a mix of list and pattern and assign are refused") {
  Site site;
  Consumer consumer(site.options());
  const Error invalid = error_from([&] { consumer.subscribe(SubscriptionPattern{"orders("}); });
  CHECK(invalid.code() == ErrorCode::kInvalidArgument);
  CHECK(contains(invalid.what(), "orders("));
  CHECK(code_from([&] { consumer.subscribe(SubscriptionPattern{}); }) == ErrorCode::kInvalidArgument);

  const std::vector<std::function<void()>> ways = {[&] { consumer.subscribe({"orders"}); },
                                                   [&] { consumer.subscribe(SubscriptionPattern{"o.*"}); },
                                                   [&] { consumer.assign({kFirst}); }};
  for (const auto& first : ways) {
    for (const auto& second : ways) {
      first();
      CHECK(code_from(second) == (&first == &second ? ErrorCode::kNone : ErrorCode::kIllegalState));
      consumer.unsubscribe();
    }
  }
}

// Gives partition N of "orders" to the member whose user data is N, and the rest to the first member.
class Wishes : public ConsumerPartitionAssignor {
 public:
  explicit Wishes(std::string wish, bool cooperative = false)
      : wish_(std::move(wish)), cooperative_(cooperative) {}

  std::string name() const override { return "wishes"; }
  bool is_cooperative() const override { return cooperative_; }
  std::optional<std::string> subscription_user_data(const Topics& /*topics*/) override { return wish_; }

  Shares assign(const Group& group) override {
    Shares shares;
    for (PartitionIndex partition = 0; partition < group.partition_counts.at("orders"); ++partition) {
      const Member* owner = &group.members.front();
      for (const Member& member : group.members) {
        if (member.user_data == std::to_string(partition)) owner = &member;
      }
      shares[owner->id].partitions.push_back({"orders", partition});
      shares[owner->id].user_data = "granted " + owner->user_data.value();
    }
    return shares;
  }

  void on_assignment(const Share& share) override { answer = share.user_data; }

  std::optional<std::string> answer;

 private:
  std::string wish_;
  bool cooperative_;
};

// Lets a test spoil what a lone member's assignor does.
class Spoiled : public Wishes {
 public:
  using Spoil = std::function<void(Shares&, Share& own)>;

  Spoiled(Spoil spoil, std::string throws_in)
      : Wishes("0"), spoil_(std::move(spoil)), throws_in_(std::move(throws_in)) {}

  std::optional<std::string> subscription_user_data(const Topics& topics) override {
    enter("subscription_user_data");
    return Wishes::subscription_user_data(topics);
  }
  Shares assign(const Group& group) override {
    enter("assign");
    Shares shares = Wishes::assign(group);
    if (spoil_) spoil_(shares, shares.begin()->second);
    return shares;
  }
  void on_assignment(const Share& /*share*/) override { enter("on_assignment"); }

 private:
  void enter(std::string_view method) const {
    if (method == throws_in_) throw std::runtime_error("out of ideas");
  }

  Spoil spoil_;
  std::string throws_in_;
};

ConsumerOptions offering(ConsumerOptions options, std::shared_ptr<ConsumerPartitionAssignor> assignor) {
  options.custom_assignors = {std::move(assignor)};
  options.set("partition.assignment.strategy", "wishes, range");
  return options;
}

TEST_CASE("a custom assignor exchanges user data and moves a partition without a repeat") {
  const bool cooperative = GENERATE(false, true);
  Site site;
  site.create("orders", 2);
  site.fill(kSecond, 5);
  const auto wants_first = std::make_shared<Wishes>("0", cooperative);
  const auto wants_second = std::make_shared<Wishes>("1", cooperative);
  Reader first(offering(site.options(), wants_first));
  first.subscribe({"orders"});
  first.read(5);

  Reader second(offering(site.options(), wants_second));
  second.subscribe({"orders"}, {.on_partitions_assigned = [&](const Partitions& added) {
                     if (!added.empty()) CHECK(site.committed(kSecond) == 5);
                   }});
  poll_until({&first, &second}, [&] { return first.owned() == 1 && second.owned() == 1; });
  CHECK(second.consumer->assignment() == Partitions{kSecond});
  CHECK(first.revoked == (cooperative ? Partitions{kSecond} : Partitions{kFirst, kSecond}));
  CHECK(site.group().assignor == "wishes");
  site.fill(kSecond, 1);
  second.read(1);
  CHECK(second.offsets[kSecond] == OffsetList{5});

  second.consumer->close();
  first.consumer->close();
  CHECK(wants_first->answer == "granted 0");
  CHECK(wants_second->answer == "granted 1");
}

TEST_CASE("a group falls back on a built-in assignor for a member without the custom one") {
  Site site(GroupProtocol::kClassic);
  site.create("orders", 4);
  Reader custom(offering(site.options(), std::make_shared<Wishes>("0")));
  custom.subscribe({"orders"});
  poll_until({&custom}, [&] { return custom.owned() == 4; });
  Reader plain(site.options());
  plain.subscribe({"orders"});
  poll_until({&custom, &plain}, [&] { return custom.owned() == 2 && plain.owned() == 2; });
  CHECK(site.group().assignor == "range");
}

TEST_CASE("an incremental member is refused by a group that has only a custom assignor") {
  Site site(GroupProtocol::kIncremental);
  site.create("orders", 1);
  ConsumerOptions options = offering(site.options(), std::make_shared<Wishes>("0"));
  options.assignors = {"wishes"};
  Reader custom(options);
  custom.subscribe({"orders"});
  poll_until({&custom}, [&] { return custom.owned() == 1; });
  Reader plain(site.options());
  plain.subscribe({"orders"});
  CHECK(contains(plain.poll_to_error().what(), "give every member group.protocol=classic"));
  CHECK(site.group().protocol == GroupProtocol::kClassic);
}

TEST_CASE("a custom assignor that throws or assigns badly is named and its member leaves") {
  Site site;
  site.create("orders", 2);
  const auto check_refused = [&](std::string_view cause, Spoiled::Spoil spoil, std::string throws_in = "") {
    Reader reader(
        offering(site.options(), std::make_shared<Spoiled>(std::move(spoil), std::move(throws_in))));
    reader.subscribe({"orders"});
    const Error error = reader.poll_to_error();
    INFO(error.what());
    CHECK(error.code() == ErrorCode::kInvalidConfig);
    CHECK(contains(error.what(), "assignor 'wishes'"));
    CHECK(contains(error.what(), cause));
    CHECK(reader.assigned.empty());
    CHECK(eventually([&] { return site.group().members.empty(); }));
  };
  check_refused("gave orders/1 to nobody", [](auto&, auto& own) { own.partitions.pop_back(); });
  check_refused("orders/0 twice", [](auto&, auto& own) { own.partitions.push_back(kFirst); });
  check_refused("does not exist", [](auto&, auto& own) { own.partitions.push_back({"orders", 2}); });
  check_refused("does not subscribe", [](auto&, auto& own) { own.partitions.push_back({"other", 0}); });
  check_refused("not a member", [](auto& shares, auto&) { shares.try_emplace("stranger"); });
  for (const std::string method : {"subscription_user_data", "assign", "on_assignment"}) {
    check_refused("threw in " + method + "(): out of ideas", {}, method);
  }
}

TEST_CASE("a custom assignor must be named in the strategy and have a name of its own") {
  const auto refusal_of = [](const ConsumerOptions& options) -> std::string {
    const Error error = error_from([&] { const Consumer consumer(options); });
    CHECK(error.code() == ErrorCode::kInvalidConfig);
    return error.what();
  };
  const auto wishes = std::make_shared<Wishes>("0");
  const std::string unnamed = refusal_of({.custom_assignors = {wishes}});
  CHECK(contains(unnamed, "custom_assignors"));
  CHECK(contains(unnamed, "partition.assignment.strategy"));
  CHECK(contains(refusal_of({.assignors = {"wishs"}, .custom_assignors = {wishes}}), "'wishes'"));
  CHECK(contains(refusal_of({.assignors = {"wishes"}, .custom_assignors = {wishes, wishes}}), "another"));
  CHECK(contains(refusal_of({.custom_assignors = {nullptr}}), "null"));
  CHECK(contains(refusal_of({.group_protocol = GroupProtocol::kIncremental,
                             .assignors = {"wishes"},
                             .custom_assignors = {wishes}}),
                 "group.protocol=classic"));
}

}  // namespace
}  // namespace baton::test::consuming
