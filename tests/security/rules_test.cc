#include <filesystem>
#include <fstream>
#include <sstream>

#include "tests/security/vault.h"
#include "tests/support/programs.h"

namespace baton::test::security {
namespace {

using enum AclOperation;
using enum ErrorCode;

Acl prefixed(Acl acl) {
  acl.pattern_type = PatternType::kPrefixed;
  return acl;
}

Acl denied(Acl acl) {
  acl.permission = AclPermission::kDeny;
  return acl;
}

Acl from_host(Acl acl, std::string host) {
  acl.host = std::move(host);
  return acl;
}

ErrorCode write_as(const Vault& vault, const std::string& user, const std::string& topic = "orders") {
  return error_from([&] {
           Producer(vault.options_of<ProducerOptions>(user)).send({.topic = topic, .value = "x"}).get();
         })
      .code();
}

Error poll_to_error(Consumer& consumer) {
  return error_from([&] {
    for (const Instant deadline = steady_now() + kPatience; steady_now() < deadline;)
      consumer.poll(Millis(20));
  });
}

TEST_CASE("a user may do what some rule allows and none denies") {
  Vault vault;
  const auto may_write = [&](const Needs& rules) {
    return write_as(vault, add_user(vault.admin, rules)) == kNone;
  };
  const Acl write = on_topic(kWrite);
  CHECK(may_write({write}));
  CHECK(may_write({on_topic(kAll, "*")}));
  CHECK(may_write({prefixed(on_topic(kWrite, "ord"))}));
  CHECK(may_write({from_host(write, "127.0.0.1"), denied(on_topic(kRead))}));
  CHECK_FALSE(
      may_write({on_topic(kWrite, "ord"), on_topic(kRead), on_group(kAll, "orders"), on_cluster(kAll)}));
  CHECK_FALSE(may_write({from_host(write, "10.0.0.1")}));
  CHECK_FALSE(may_write({write, denied(prefixed(on_topic(kAll, "o")))}));

  Acl everybody = write;
  everybody.user = "*";
  vault.admin.create_acls({everybody});
  CHECK(may_write({}));
  CHECK_FALSE(may_write({denied(write)}));
}

TEST_CASE("writing creates a topic only for a user who may create it") {
  Vault vault;
  CHECK(write_as(vault, add_user(vault.admin, {on_topic(kWrite, "fresh")}), "fresh") ==
        kTopicAuthorizationFailed);
  CHECK(error_from([&] { vault.admin.describe_topic("fresh"); }).code() == kUnknownTopicOrPartition);
  CHECK(write_as(vault, add_user(vault.admin, {on_topic(kWrite, "fresh"), on_topic(kCreate, "fresh")}),
                 "fresh") == kNone);
}

TEST_CASE("a view has rules of its own") {
  Vault vault;
  vault.admin.create_view("some", {.source = "orders"});
  Consumer of_view(vault.options_of<ConsumerOptions>(add_user(vault.admin, {on_topic(kRead, "some")})));
  of_view.assign({{"some", 0}});
  CHECK(of_view.poll(kPatience).size() == 1);
  of_view.assign({{"orders", 0}});
  CHECK(poll_to_error(of_view).code() == kTopicAuthorizationFailed);

  Consumer of_source(vault.options_of<ConsumerOptions>(add_user(vault.admin, {on_topic(kRead)})));
  of_source.assign({{"some", 0}});
  CHECK(poll_to_error(of_source).code() == kTopicAuthorizationFailed);
}

TEST_CASE("a member without a right is told which one it lacks") {
  Vault vault;
  auto options = vault.options_of<ConsumerOptions>("ann");
  options.group = "billing";
  options.group_protocol = GENERATE(GroupProtocol::kClassic, GroupProtocol::kIncremental);
  const auto [rules, cause] =
      GENERATE(table<Needs, std::string>({{{on_topic(kRead)}, "group 'billing'"},
                                          {{on_group(kRead)}, "describe topic 'orders'"},
                                          {{on_group(kRead), on_topic(kDescribe)}, "read topic 'orders'"}}));
  add_user(vault.admin, rules, "ann");
  Consumer consumer(options);
  consumer.subscribe({"orders"});
  const std::string message = poll_to_error(consumer).what();
  CAPTURE(message, cause);
  CHECK(contains(message, cause));
  CHECK(vault.broker.process().wait_for_err("refusing a request from 127.0.0.1: user 'ann' may not"));
}

TEST_CASE("open streams lose their rights with the rule or the password or the user") {
  Vault vault;
  add_user(vault.admin, {on_topic(kRead)}, "ann");
  Consumer consumer(vault.options_of<ConsumerOptions>("ann"));
  consumer.assign({{"orders", 0}});
  REQUIRE(consumer.poll(kPatience).size() == 1);
  CHECK_FALSE(vault.admin.set_user("ann", kPassword));
  REQUIRE(write_as(vault, "admin") == kNone);
  REQUIRE(consumer.poll(kPatience).size() == 1);

  SECTION("the rule") { vault.admin.delete_acls({.user = "ann"}); }
  SECTION("the password") { vault.admin.set_user("ann", "another"); }
  SECTION("the user") { vault.admin.delete_user("ann"); }
  REQUIRE(write_as(vault, "admin") == kNone);
  const ErrorCode code = poll_to_error(consumer).code();
  CHECK((code == kTopicAuthorizationFailed || code == kSaslAuthenticationFailed));
  CHECK(consumer.metrics().records_consumed_total == 2);
}

TEST_CASE("users and rules outlive a crash and no secret is stored or logged") {
  Vault vault(Settings{{"log.level", "debug"}});
  Needs many;
  for (int i = 0; i < 300; ++i) many.push_back(on_topic(kWrite, "topic-" + std::to_string(i)));
  many.push_back(on_topic(kWrite));
  add_user(vault.admin, many, "ann");
  vault.broker.kill();
  vault.broker.start();
  CHECK(write_as(vault, "ann") == kNone);
  CHECK(vault.admin.list_users() == std::vector<std::string>{"ann"});
  CHECK(vault.admin.describe_acls().size() == 301);

  std::ostringstream everything;
  everything << vault.broker.log();
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(vault.broker.data_dir() / "metadata")) {
    if (entry.is_regular_file() && entry.file_size() > 0) everything << std::ifstream(entry.path()).rdbuf();
  }
  REQUIRE(contains(everything.view(), "users/ann"));
  for (const std::string& secret : {kPassword, kAdminPassword, kClusterSecret})
    CHECK_FALSE(contains(everything.view(), secret));
}

TEST_CASE("a user or a rule that could never work is refused with the cause") {
  Vault vault;
  const auto says = [](const std::function<void()>& call, std::string_view cause) {
    return contains(error_from(call).what(), cause);
  };
  const auto rule_says = [&](Acl acl, std::string_view cause) {
    if (acl.user.empty()) acl.user = "ann";
    return says([&] { vault.admin.create_acls({acl}); }, cause);
  };
  CHECK(says([&] { vault.admin.set_user("admin", "x"); }, "admin.password.file"));
  CHECK(says([&] { vault.admin.set_user("(node)", "x"); }, "is no user's name"));
  CHECK(says([&] { vault.admin.set_user("ann", "two\nlines"); }, "one line"));
  CHECK(says([&] { vault.admin.delete_user("ann"); }, "no user 'ann'"));
  CHECK(rule_says(on_topic(kRead, "orders*"), "use a prefix"));
  CHECK(rule_says(on_group(kWrite), "no operation on a group"));
  CHECK(rule_says(from_host(on_topic(kRead), "example.com"), "neither an IP address"));
  CHECK(rule_says(from_host(on_topic(kRead), "10.0.0.0/33"), "neither an IP address"));
  CHECK(rule_says({.user = "admin", .name = "orders"}, "no rule applies"));
  CHECK(vault.admin.describe_acls().empty());

  const BrokerProcess open;
  CHECK(error_from([&] { Admin({.brokers = {open.address()}}).describe_acls(); }).code() ==
        kSecurityDisabled);
  CHECK(says([&] { Admin({.brokers = {open.address()}}).set_user("ann", "x"); }, "only ever sent over TLS"));
}

TEST_CASE("the CLI manages users and rules and works with the fewest of them") {
  Vault vault;
  const auto baton = [&](const std::string& user, Arguments arguments, std::string input = {}) {
    arguments.insert(arguments.begin(), {baton_path(), "-b", vault.broker.address(), "--ca",
                                         vault.authority.certificate(), "--user", user});
    return Process(arguments,
                   {.input = std::move(input),
                    .environment = {{"BATON_PASSWORD", user == "admin" ? kAdminPassword : kPassword}}})
        .wait();
  };
  CHECK(baton("admin", {"user", "set", "ann"}, "\xef\xbb\xbf" + kPassword + "\r\n").out ==
        "Created user ann.\n");
  CHECK(baton("admin", {"user", "list", "--json"}).out == "[{\"user\":\"ann\"}]\n");
  CHECK(contains(baton("ann", {"produce", "orders"}, "shipped\n").err, "user 'ann' may not"));
  CHECK(baton("admin", {"acl", "add", "ann", "read", "write", "--topic", "ord*", "--group", "billing"})
            .out.starts_with("Added 3 rules"));
  CHECK(baton("ann", {"produce", "orders"}, "shipped\n").exit_code == 0);
  const std::size_t logged = vault.broker.log().size();
  CHECK(baton("ann", {"consume", "orders", "-g", "billing", "--until-end"}).out == "paid\nshipped\n");
  CHECK(contains(baton("ann", {"group", "describe", "billing"}).out, "lag 0"));
  CHECK(contains(baton("ann", {"group", "list"}).out, "billing"));
  CHECK(baton("ann", {"topic", "describe", "orders"}).exit_code == 0);
  REQUIRE(vault.broker.process().wait_for_err("may not describe-configs topic 'orders'"));
  CHECK_FALSE(contains(vault.broker.log().substr(logged), "may not describe "));
  CHECK(baton("ann", {"consume", "__consumer_offsets", "--until-end"}).exit_code == 1);
  CHECK(baton("ann", {"acl", "list"}).exit_code == 1);

  CHECK(contains(baton("admin", {"acl", "add", "ann", "raed", "--cluster"}).err, "the nearest is 'read'"));
  CHECK(baton("admin", {"acl", "delete", "ann", "write", "--topic", "ord*"})
            .out.starts_with("Deleted 1 rule:"));
  CHECK(contains(baton("admin", {"acl", "list", "ann"}).out, "ann   allow       read       topic     ord*"));
  CHECK(contains(baton("admin", {"user", "delete", "ann"}).err, "its 2 rules"));
  CHECK(baton("admin", {"acl", "delete", "ann"}).out.starts_with("Deleted 2 rules"));
  CHECK(contains(baton("ann", {"topic", "list"}).err, "refused the log-in"));
}

}  // namespace
}  // namespace baton::test::security
