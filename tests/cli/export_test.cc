#include <baton/baton.h>

#include <random>

#include "tests/cli/harness.h"

namespace baton::test {
namespace {

using Field = std::optional<std::string>;

struct AnyRecord {
  TimestampMs timestamp;
  Field key;
  Field value;
  std::vector<std::pair<std::string, Field>> headers{};

  friend bool operator==(const AnyRecord&, const AnyRecord&) = default;
};
using Contents = std::map<PartitionIndex, std::vector<AnyRecord>>;

// Mostly pieces that JSON, UTF-8 or a reader of lines could take for something else.
Field any_field(std::mt19937& random) {
  const std::vector<std::string> pieces{"\n",
                                        "\r",
                                        "\"",
                                        "\\",
                                        "\\u0000",
                                        std::string(1, '\0'),
                                        "é",
                                        "😀",
                                        "\xef\xbb\xbf",
                                        "\xe2\x80\xa8",
                                        "\xed\xa0\x80",
                                        "\xc0\x80",
                                        "\xef\xbf\xbf",
                                        "\xf4\x90\x80\x80",
                                        " ",
                                        "null",
                                        R"({"base64":"AA=="})",
                                        std::string(5000, 'x')};
  if (random() % 6 == 0) return std::nullopt;
  std::string bytes;
  for (auto count = random() % 4; count > 0; --count)
    bytes +=
        random() % 5 == 0 ? std::string(1, static_cast<char>(random())) : pieces[random() % pieces.size()];
  return bytes;
}

Contents contents_of(Cli& cli, const std::string& topic, std::size_t count) {
  Consumer consumer({.brokers = {cli.broker().address()}});
  consumer.assign({{topic, 0}, {topic, 1}, {topic, 2}});
  Contents contents;
  while (count > 0) {
    const Records records = consumer.poll(kPatience);
    REQUIRE_FALSE(records.empty());
    for (const Record& record : records) {
      AnyRecord& copy = contents[record.partition()].emplace_back(
          record.timestamp(), record.has_key() ? Field(record.key()) : std::nullopt,
          record.has_value() ? Field(record.value()) : std::nullopt);
      for (const auto& [name, value] : record.headers()) copy.headers.emplace_back(name, value);
      --count;
    }
  }
  return contents;
}

TEST_CASE("A topic of arbitrary records equals its export once that is imported") {
  constexpr std::size_t kRecords = 500;
  std::mt19937 random(GENERATE(1U, 2U, 3U));
  Cli cli;
  for (const char* topic : {"source", "copy"})
    cli.out({"topic", "create", topic, "-p", "3", "-c", "retention.ms=-1"});
  Producer producer({.brokers = {cli.broker().address()}});
  Contents written;
  for (std::size_t i = 0; i < kRecords; ++i) {
    const auto partition = static_cast<PartitionIndex>(random() % 3);
    const auto time = static_cast<TimestampMs>(random() % 3 * random() * 100) - 1;
    AnyRecord& record = written[partition].emplace_back(time, any_field(random), any_field(random));
    for (auto count = random() % 4; count > 0; --count)
      record.headers.emplace_back(any_field(random).value_or("h"), any_field(random));
    ProducerRecord sent{"source", record.key, record.value, {}, partition, time};
    for (const auto& [name, value] : record.headers) sent.headers.push_back({name, value});
    producer.send(sent);
  }
  producer.flush();

  const std::string exported = cli.out({"consume", "source", "--until-end", "--json"});
  const std::string report =
      cli.out({"produce", "copy", "--format", "json", "--keep-partitions", "--json"}, exported);
  REQUIRE(json_at(report, "/delivered") == std::to_string(kRecords));
  CHECK(contents_of(cli, "copy", kRecords) == written);
}

TEST_CASE("A JSON Lines file gives the same records however an editor has saved it") {
  Cli cli({.settings = {{"num.partitions", "1"}}});
  const std::string first = R"({"key":"ann","value":"placed"})";
  const std::string second = R"({"key":"zoë","value":"paid"})";
  std::string expected;
  for (const std::string& saving :
       {first + "\n" + second, "\xef\xbb\xbf" + first + "\r\n" + second + "\r\n",
        "\n" + first + " \n \t\r\n\n" + second + "\n\n", first + "\r" + second + "\r"}) {
    CHECK(cli.run({"produce", "t", "--format", "json"}, saving).err.empty());
    expected += "ann=placed\nzoë=paid\n";
  }
  CHECK(cli.out({"consume", "t", "--until-end", "--key-separator", "="}) == expected);
}

TEST_CASE("Bad JSON lines are reported by number and the others are stored") {
  Cli cli;
  cli.out({"topic", "create", "t", "-p", "1"});
  const std::string errors = cli.failure({"produce", "t", "--format", "json", "--keep-partitions"},
                                         R"({"partition":0,"value":"good"})"
                                         "\n"
                                         R"({"value":)"
                                         "\n" +
                                             std::string(100'000, '[') +
                                             "\n"
                                             R"({"partition":0,"key":"k"})"
                                             "\n"
                                             R"({"partition":1,"value":"v"})"
                                             "\n"
                                             R"({"value":"v"})"
                                             "\n[]\n");
  for (const char* cause :
       {"line 2: the JSON is malformed", "line 3: the JSON is nested over 256 deep",
        "line 4: 'value' is missing", "line 5: it is for partition 1, but the topic has 1 partition",
        "line 6: --keep-partitions needs", "line 7: expected a JSON object"})
    CHECK_THAT(errors, Catch::Contains(cause));
  CHECK(cli.out({"consume", "t", "--until-end"}) == "good\n");
}

TEST_CASE("An export is not taken for text unless that is asked for") {
  Cli cli;
  cli.out({"produce", "source"}, "paid\n");
  const std::string exported = cli.out({"consume", "source", "--until-end", "--json"});
  CHECK(contains(cli.failure({"produce", "copy", "--json"}, exported), "give --format json"));
  CHECK(contains(cli.failure({"produce", "copy"}, "\xef\xbb\xbf" + exported), "give --format json"));
  cli.out({"produce", "copy", "--format", "text"}, exported);
  CHECK(cli.out({"consume", "copy", "--until-end"}) == exported);
}

}  // namespace
}  // namespace baton::test
