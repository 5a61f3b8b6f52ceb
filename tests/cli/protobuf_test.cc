#include <baton/baton.h>

#include "tests/cli/harness.h"

namespace baton::test {
namespace {

using namespace std::string_literals;

struct Schemas : Cli {
  Schemas() : Cli({.settings = {{"num.partitions", "1"}}}) {
    write_file(folder.path() / "money.proto",
               "syntax = 'proto3'; package shop; message Money { int64 cents = 1; }");
    write_file(
        order,
        "\xef\xbb\xbfsyntax = 'proto3';\r\npackage shop;\r\nimport 'money.proto';\r\n"
        "import 'google/protobuf/timestamp.proto';\r\n"
        "message Order { string user_name = 1; Money total = 2; google.protobuf.Timestamp at = 3; }\r\n");
  }

  void store(const std::optional<std::string>& value) {
    Producer({.brokers = {broker().address()}}).send({.topic = "t", .value = value}).get();
  }

  Outcome decode(Arguments flags) const {
    flags.insert(flags.begin(), {"consume", "t", "--until-end", "--proto"});
    return run(flags);
  }

  TempDir folder;
  std::string order = folder.path() / "order.proto";
  std::string bytes =
      "\x0a\x03"
      "ann\x12\x02\x08\x05\x1a\x02\x08\x01";
  std::string text = R"({"user_name":"ann","total":{"cents":"5"},"at":"1970-01-01T00:00:01Z"})";
};

TEST_CASE_METHOD(Schemas, "Protobuf values are decoded by a source file or a descriptor set") {
  store(bytes);
  store("\0\0\0\0\x07\0"s + bytes);  // As Confluent's serializer frames it.
  store(std::nullopt);
  const std::string expected = text + "\n" + text + "\n\n";
  CHECK(decode({order}).out == expected);
  const std::string in_capitals = folder.path() / "ORDER.PROTO";
  std::filesystem::copy_file(order, in_capitals);
  CHECK(decode({in_capitals}).out == expected);

  const std::string set = folder.path() / "shop.pb";
  REQUIRE(run_program({"protoc", "-I", folder.path(), "--include_imports", "-o", set, order}).exit_code == 0);
  CHECK(contains(decode({set}).err, "--message must be one of shop.Money, shop.Order"));
  for (const char* type : {"Order", "shop.Order"}) CHECK(decode({set, "--message", type}).out == expected);
  CHECK(json_at(out({"search", "t", "-n", "1", "--proto", order, "--json"}), "/decoded") == json_at(text));
}

TEST_CASE_METHOD(Schemas, "A value that does not fit the schema ends the command and stays uncommitted") {
  const auto [value, cause] = GENERATE(std::pair("\x08\x05"s, "its field shop.Order.user_name is no string"),
                                       std::pair(R"({"user_name":"ann"})"s, "it is not Protobuf"));
  store(bytes);
  store(value);
  const Outcome outcome = decode({order, "-g", "billing"});
  CHECK(outcome.exit_code == 1);
  CHECK(outcome.out == text + "\n");
  CHECK_THAT(outcome.err, Catch::Contains("t/0 at offset 1: the value is no shop.Order: "s + cause));
  CHECK(committed("billing") == 1);
}

TEST_CASE_METHOD(Schemas, "A schema that cannot be loaded is refused with its line") {
  write_file(order, "syntax = 'proto3';\nmessage Order { Missing total = 2; }\n");
  CHECK_THAT(decode({order}).err, Catch::Contains("order.proto, line 2"));
  write_file(order, "syntax = 'proto3';\nimport 'gone.proto';\nmessage Order {}\n");
  CHECK_THAT(decode({order}).err, Catch::Contains("gone.proto"));
  CHECK_THAT(decode({"README.md"}).err, Catch::Contains("is no descriptor set"));
}

}  // namespace
}  // namespace baton::test
