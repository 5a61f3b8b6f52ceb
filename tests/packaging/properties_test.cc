#include <baton/baton.h>
#include <baton/testing.h>

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "tests/packaging/workshop.h"
#include "tests/support/catch.h"
#include "tests/support/programs.h"
#include "tests/support/sdk/sdk_support.h"

namespace baton::test {
namespace {

using namespace std::string_literals;

// Each property as [name|value].
std::string entries(std::string_view text) {
  std::string shown;
  for_each_property_in_text(text, [&](auto name, auto value) {
    shown += "[" + std::string(name) + "|" + std::string(value) + "]";
  });
  return shown;
}

std::string complaint_about(const std::function<void()>& call) {
  return sdk::refusal(ErrorCode::kInvalidConfig, call);
}

template <typename Options = ConsumerOptions>
std::string complaint(std::string_view text) {
  return complaint_about([text] { return parse_properties<Options>(text); });
}

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

void check_says(const std::string& message, std::string_view part) {
  INFO(message << "\nshould contain\n" << part);
  CHECK(message.contains(part));
}

TEST_CASE("properties follow Java's syntax") {
  CHECK(entries("").empty());
  CHECK(entries("a=1\nb:2\nc 3\nd\t = \f4 \t\n  e  :  5") == "[a|1][b|2][c|3][d|4][e|5]");
  CHECK(entries("a=1\r\nb=2\rc=3\n\n \t\r\n") == "[a|1][b|2][c|3]");
  CHECK(entries("# a=1\n  ! b=2 \\\nc=3 # kept") == "[c|3 # kept]");
  CHECK(entries("a\nb=\nc==1\nd = : x\ne host:1\n=f") == "[a|][b|][c|=1][d|: x][e|host:1][|f]");
  CHECK(entries("a=1,\\\r\n   2,\\\n#3\nb\\\n  c=4") == "[a|1,2,#3][bc|4]");
  CHECK(entries("a=1\\\n\nb=2\\\\\nc=3\\") == "[a|1][b|2\\][c|3]");
  CHECK(entries(R"(a\ b\:\==\t\n\r\f\q\\u\#)") == "[a b:=|\t\n\r\fq\\u#]");
  CHECK(entries("a=\\ x\\  ") == "[a| x ]");
  CHECK(entries("a=caf\\u00E9 \\ud83d\\ude00 é") == "[a|café 😀 é]");
}

TEST_CASE("properties are read in the encodings that editors save") {
  CHECK(entries("\xEF\xBB\xBF"
                "a=é") == "[a|é]");
  CHECK(entries("# caf\xE9\na=1") == "[a|1]");
  for (const bool big_endian : {false, true}) {
    CHECK(entries(utf16(u"\uFEFFa=é😀\r\nb=2\r\n", big_endian)) == "[a|é😀][b|2]");
    check_says(complaint(utf16(u"group.id=a", big_endian)), "save it as UTF-8");
    check_says(complaint(utf16(u"\uFEFFgroup.id=a", big_endian) + "x"), "save it as UTF-8");
  }
  check_says(complaint("\ngroup.id=caf\xE9"), "line 2: the value of 'group.id' is not UTF-8");
  check_says(complaint("client.id=C:\\users"), "line 1: the value of 'client.id' has \\u without four");
  check_says(complaint("client.id=\\u12"), "without four hexadecimal digits");
  check_says(complaint("client.id=\\ud83d"), "half of a surrogate pair");
  check_says(complaint("client.id=\\ude00x"), "half of a surrogate pair");
}

TEST_CASE("a Kafka consumer's file loads on top of the given options") {
  const Workshop workshop;
  const auto file = workshop.write("consumer.properties", R"(# Billing
bootstrap.servers = one:7092, \
                    two\:7092
group.id=first
group.id=billing
auto.offset.reset: LATEST
enable.auto.commit False
key.deserializer=org.apache.kafka.common.serialization.StringDeserializer
value.deserializer=org.apache.kafka.common.serialization.ByteArrayDeserializer
partition.assignment.strategy=org.apache.kafka.clients.consumer.RoundRobinAssignor,range
security.protocol=plaintext
isolation.level=read_committed
allow.auto.create.topics=false
interceptor.classes=
)");
  const auto options = load_properties(file, ConsumerOptions{.group = "default", .client_id = "mine"});
  CHECK(options.brokers == std::vector{"one:7092"s, "two:7092"s});
  CHECK(options.group == "billing");
  CHECK(options.client_id == "mine");
  CHECK(options.auto_offset_reset == OffsetReset::kLatest);
  CHECK(options.enable_auto_commit == false);
  CHECK(options.assignors == std::vector{"roundrobin"s, "range"s});

  CHECK(parse_properties<ProducerOptions>("acks=1\nretries=2147483647").acks == Acks::kLeader);
  CHECK(parse_properties<AdminOptions>("client.id=ops\nsecurity.protocol=PLAINTEXT").client_id == "ops");
}

TEST_CASE("a properties error names the file and the line and the nearest name") {
  const Workshop workshop;
  const auto load = [](const std::filesystem::path& file) {
    return complaint_about([&] { return load_properties<ConsumerOptions>(file); });
  };
  const auto file =
      workshop.write("a.properties", "# one\r\nclient.id=a\\\r\n  b\r\n\r\ngroup.di=\\\r\nx\r\n");
  check_says(load(file), file.string() + ", line 5: unknown property 'group.di'; the nearest is 'group.id'");
  check_says(complaint("\rmax.poll.records=many"), "line 2: bad value for max.poll.records: 'many'");
  check_says(complaint("key.deserialiser=x"), "the nearest is 'key.deserializer'");
  check_says(load(workshop.path() / "absent"), "absent: No such file or directory");
  check_says(load(workshop.path()), "Is a directory");
  check_says(load("/dev/zero"), "too large for a properties file");
}

TEST_CASE("a Kafka property that Baton cannot honour is refused with advice") {
  check_says(complaint("security.protocol=SASL_PLAINTEXT"), "not one of PLAINTEXT, SSL, SASL_SSL");
  check_says(complaint("value.deserializer=com.example.Avro"), "convert them in the application");
  check_says(complaint("allow.auto.create.topics=true"), "never create it");
  check_says(complaint("isolation.level=serializable"), "not one of read_committed, read_uncommitted");
  check_says(complaint("interceptor.classes=com.example.Spy"), "loads no Java classes");
  check_says(complaint("acks=all"), "'acks' is a property of producers");
  check_says(complaint("fail.fast=true"), "'fail.fast' is a property of admin clients");
  check_says(complaint<ProducerOptions>("group.id=a"), "'group.id' is a property of consumers");
  check_says(complaint<ProducerOptions>("allow.auto.create.topics=false"), "a property of consumers");
  check_says(complaint<ProducerOptions>("retries=0"), "set delivery.timeout.ms");
  check_says(complaint("transactional.id=t"), "is a property of producers");

  const std::string about_secret = complaint("ssl.key.password=hunter2");
  check_says(about_secret, "'ssl.key.password' is not supported");
  CHECK_FALSE(about_secret.contains("hunter2"));
}

TEST_CASE("the CLI reads a properties file and lets flags override it") {
  const testing::Broker broker({.program = batond_path()});
  const Workshop workshop;
  const std::string servers = "bootstrap.servers=" + broker.address() + "\r\n";
  const auto producer = workshop.write("producer.properties", servers + "max.request.size=200\r\n");
  const auto consumer = workshop.write("consumer.properties", servers + "group.id: billing\r\n");

  const std::string line = std::string(300, 'x') + "\n";
  Arguments produce{baton_path(), "produce", "orders", "--properties", producer};
  CHECK(run_program(produce, line).exit_code == 1);
  produce.insert(produce.end(), {"-X", "max.request.size=1000", "-X", "security.protocol=PLAINTEXT"});
  CHECK(run_program(produce, line).exit_code == 0);

  Arguments consume{baton_path(), "consume", "orders", "--until-end", "--properties", consumer};
  CHECK(workshop.out(consume) == line);
  CHECK(workshop.out(consume).empty());

  const testing::Broker other({.program = batond_path()});
  CHECK(run_program({baton_path(), "-b", other.address(), "produce", "orders"}, "other\n").exit_code == 0);
  Process from_variable(consume, {.environment = {{"BATON_BROKERS", other.address()}}});
  CHECK(from_variable.wait().out == "other\n");
  consume.insert(consume.end(), {"-b", other.address(), "-g", "audit"});
  CHECK(workshop.out(consume) == "other\n");

  const Outcome mixed_up = workshop.run({baton_path(), "produce", "orders", "--properties", consumer});
  CHECK(mixed_up.exit_code == 2);
  check_says(mixed_up.err, "consumer.properties, line 2: 'group.id' is a property of consumers");
}

}  // namespace
}  // namespace baton::test
