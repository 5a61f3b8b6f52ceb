// What needs no broker: parsing, tables, reading lines, usage and `dump`.

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/socket.h>

#include "proto/batch_builder.h"
#include "tests/cli/harness.h"
#include "tests/support/programs.h"
#include "tools/cli/line_reader.h"
#include "tools/cli/position.h"
#include "tools/cli/table.h"
#include "tools/cli/units.h"

namespace baton::test {
namespace {

using namespace std::chrono_literals;
using cli::Position;

// 2025-03-01T14:30:00Z.
constexpr TimestampMs kSomeTime = 1'740'839'400'000;

std::vector<Arguments> commands_that_need_a_broker() {
  return {{"topic", "create", "t"},
          {"topic", "list"},
          {"topic", "describe", "t"},
          {"topic", "alter", "t", "-p", "9"},
          {"topic", "trim", "t", "--before", "1"},
          {"topic", "delete", "t"},
          {"produce", "t"},
          {"consume", "t"},
          {"consume", "t", "-g", "g"},
          {"group", "list"},
          {"group", "describe", "g"},
          {"group", "describe", "g", "--watch"},
          {"group", "seek", "g", "--to", "latest"},
          {"group", "delete", "g"},
          {"group", "evict", "g", "--all"},
          {"cluster", "status"},
          {"cluster", "drain", "1"},
          {"cluster", "balance"}};
}

// A loopback port of the test's own. It refuses connections until listen() makes it accept and ignore them.
class DeadPort {
 public:
  DeadPort() : socket_(checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")) {
    sockaddr_in where{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof where;
    checked(bind(socket_.number(), reinterpret_cast<sockaddr*>(&where), size), "bind");
    checked(getsockname(socket_.number(), reinterpret_cast<sockaddr*>(&where), &size), "getsockname");
    address_ = fmt::format("127.0.0.1:{}", ntohs(where.sin_port));
  }

  void listen() { checked(::listen(socket_.number(), SOMAXCONN), "listen"); }
  const std::string& address() const { return address_; }

 private:
  Descriptor socket_;
  std::string address_;
};

void check_every_command_fails_in_one_line(const std::string& address) {
  std::vector<std::unique_ptr<Process>> processes;
  for (Arguments arguments : commands_that_need_a_broker()) {
    arguments.insert(arguments.begin(), baton_path());
    processes.push_back(std::make_unique<Process>(
        arguments, ProcessOptions{.keep_input_open = true, .environment = {{"BATON_BROKERS", address}}}));
  }
  for (const auto& process : processes) {
    const Outcome outcome = process->wait();
    CAPTURE(outcome.err);
    CHECK(outcome.exit_code == 1);
    CHECK(outcome.out.empty());
    CHECK(lines_of(outcome.err).size() == 1);
    CHECK(contains(outcome.err, address));
  }
}

// Each line as "NUMBER:TEXT", or "NUMBER!" if it is too long.
std::vector<std::string> read_lines(std::string_view input, std::size_t max_line_bytes) {
  const TempDir folder;
  write_file(folder.path() / "input", input);
  const Descriptor file(checked(open((folder.path() / "input").c_str(), O_RDONLY | O_CLOEXEC), "open"));
  cli::LineReader reader(file.number(), max_line_bytes, /*allows_cr=*/false);
  std::vector<std::string> lines;
  while (const auto line = reader.next()) {
    lines.push_back(fmt::format("{}{}{}", line->number, line->is_too_long ? "!" : ":", line->text));
  }
  return lines;
}

std::string batch_at(Offset offset, const NewRecord& record, Compression codec = Compression::kNone) {
  BatchBuilder builder;
  builder.append(record);
  std::string batch = std::move(builder).finish(codec);
  stamp_position(batch, offset, 3);
  return batch;
}

Outcome dump(std::string_view segment, const Arguments& flags = {}) {
  const TempDir folder;
  write_file(folder.path() / "segment.log", segment);
  Arguments arguments{"dump", folder.path() / "segment.log"};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  return run_baton(arguments);
}

TEST_CASE("Times are read in the spellings of ISO 8601") {
  for (const char* text :
       {"2025-03-01T14:30Z", "2025-03-01T14:30:00Z", "2025-03-01t14:30:00.000z", "2025-03-01 15:30:00+01:00",
        "2025-03-01T09:00-0530", "2025-03-01 16:30:00 +02", "2025-03-01 14:30:00 UTC"}) {
    CAPTURE(text);
    CHECK(cli::parse_time(text) == kSomeTime);
  }
  CHECK(cli::parse_time("2025-03-01T14:30:00.25Z") == kSomeTime + 250);
  CHECK(cli::parse_time("2025-03-01T14:30:00,123456789Z") == kSomeTime + 123);
  CHECK(cli::parse_time("2025-03-01") == cli::parse_time("2025-03-01T00:00:00"));
  CHECK(cli::format_time(kSomeTime + 7) == "2025-03-01T14:30:00.007Z");
}

TEST_CASE("A position is an end or an offset or a time or an age") {
  using enum Position::Kind;
  CHECK(cli::parse_position("earliest", kSomeTime) == Position{kEarliest});
  CHECK(cli::parse_position("LATEST", kSomeTime) == Position{kLatest});
  CHECK(cli::parse_position("010", kSomeTime) == Position{kOffset, 10});
  CHECK(cli::parse_position("2025-03-01T14:30Z", 0) == Position{kTime, kSomeTime});
  CHECK(cli::parse_position("500ms", kSomeTime) == Position{kTime, kSomeTime - 500});
  CHECK(cli::parse_position("1h30m ago", kSomeTime) == Position{kTime, kSomeTime - 5'400'000});
  CHECK(cli::parse_position("99999d", kSomeTime) == Position{kTime, 0});

  for (const char* text :
       {"", "-1", "ago", "15 ago", "1.5h", "5w", "01/02/2025", "2025-02-30", "2025-3-1", "2025-03-01T24:00",
        "2025-03-01T14", "2025-03-01T14:30+1", "9223372036854775807d", "99999999999999999999"}) {
    CAPTURE(text);
    CHECK_FALSE(cli::parse_position(text, kSomeTime));
  }
}

TEST_CASE("Ages are short") {
  CHECK(cli::format_age(-5ms) == "0.0s ago");
  CHECK(cli::format_age(1499ms) == "1.4s ago");
  CHECK(cli::format_age(65s) == "1m05s ago");
  CHECK(cli::format_age(185min) == "3h05m ago");
  CHECK(cli::format_age(49h) == "2d01h ago");
}

TEST_CASE("A table aligns wide characters and shows control characters as text") {
  cli::Table table({{"NAME"}, {"N", cli::Align::kRight}, {"NOTE"}});
  table.add_row({"注文", "7", ""});
  table.add_row({"é\x1b\n", "1234", "ok"});
  CHECK(table.render() ==
        "NAME          N  NOTE\n"
        "注文          7  -\n"
        "é\\x1b\\x0a  1234  ok\n");
}

TEST_CASE("Lines are split at newlines alone and overlong ones are skipped") {
  using Lines = std::vector<std::string>;
  CHECK(read_lines("", 4).empty());
  CHECK(read_lines("a\r\n\nlast", 4) == Lines{"1:a\r", "2:", "3:last"});
  CHECK(read_lines("1234\n12345\nok\n12345", 4) == Lines{"1:1234", "2!", "3:ok", "4!"});

  const std::string spans_reads(200'000, 'x');
  CHECK(read_lines(spans_reads + "\n\nok\n", 100'000) == Lines{"1!", "2:", "3:ok"});
  CHECK((read_lines("a\n" + spans_reads + "\nb", 200'000) == Lines{"1:a", "2:" + spans_reads, "3:b"}));
}

TEST_CASE("Every command's help has examples") {
  std::vector<Arguments> commands = commands_that_need_a_broker();
  commands.insert(commands.end(), {{}, {"topic"}, {"group"}, {"cluster"}, {"dump"}});
  for (Arguments arguments : commands) {
    arguments.emplace_back("--help");
    const Outcome outcome = run_baton(arguments);
    CAPTURE(arguments, outcome.out, outcome.err);
    CHECK(outcome.exit_code == 0);
    CHECK(contains(outcome.out, "Examples:\n  baton ") + contains(outcome.out, "Examples:\n  echo ") == 1);
  }
  CHECK(run_baton({"--version"}).out.starts_with("baton 0."));
}

TEST_CASE("A mistake in the arguments exits with 2 and is named") {
  const DeadPort port;
  const std::vector<std::pair<Arguments, std::string>> mistakes{
      {{}, "Examples:"},
      {{"topic"}, "describe"},
      {{"topics"}, "unknown command 'topics'; the nearest is 'topic'"},
      {{"group", "descibe", "g"}, "the nearest is 'describe'"},
      {{"topic", "create"}, "NAME"},
      {{"topic", "create", "t", "u"}, "unexpected argument 'u'"},
      {{"topic", "create", "t", "-p", "0"}, "--partitions: '0'"},
      {{"topic", "create", "t", "-p", "99999999999"}, "too large"},
      {{"topic", "create", "t", "-c", "retention.ms"}, "NAME=VALUE"},
      {{"topic", "alter", "t"}, "nothing to alter"},
      {{"produce", "t", "--key-separator", ""}, "cannot be empty"},
      {{"produce", "t", "-X", "lingr.ms=5"}, "linger.ms"},
      {{"consume", "t", "-X", "session.timeout.ms=soon"}, "session.timeout.ms"},
      {{"consume", "t", "--from", "01/02/2025"}, "'01/02/2025'"},
      {{"consume", "t", "--form", "latest"}, "'--form'"},
      {{"consume", "t", "-g", "g", "-p", "1"}, "--partition"},
      {{"group", "seek", "g"}, "--to"},
      {{"group", "evict", "g"}, "--all"},
  };
  for (auto [arguments, expected] : mistakes) {
    arguments.insert(arguments.begin(), {"-b", port.address()});
    const Outcome outcome = run_baton(arguments);
    CAPTURE(arguments, outcome.err);
    CHECK(outcome.exit_code == 2);
    CHECK(outcome.out.empty());
    CHECK(contains(outcome.err, expected));
  }
}

TEST_CASE("Every command fails in one line when the broker's port is closed") {
  check_every_command_fails_in_one_line(DeadPort().address());
}

TEST_CASE("Every command fails in one line when the broker never answers") {
  DeadPort port;
  port.listen();
  check_every_command_fails_in_one_line(port.address());
}

TEST_CASE("Dump prints batches and records") {
  const std::vector<HeaderView> headers{{"trace", "7"}, {"flag", std::nullopt}};
  const std::string first = batch_at(5, {kSomeTime, "k", "a\nb", headers});
  const std::string segment = first + batch_at(6, {kSomeTime, std::nullopt, "\xff"}, Compression::kZstd);

  const std::vector<std::string> lines = lines_of(dump(segment).out);
  REQUIRE(lines.size() == 4);
  CHECK(lines[0] == fmt::format("batch offsets=5-5 records=1 position=0 bytes={} compression=none epoch=3",
                                first.size()));
  CHECK(lines[1] ==
        R"(  5 2025-03-01T14:30:00.000Z key='k' value='a\x0ab' header.trace='7' header.flag=null)");
  CHECK(lines[3] == R"(  6 2025-03-01T14:30:00.000Z key=null value='\xff')");
  CHECK(lines_of(dump(segment, {"--batches"}).out) == std::vector{lines[0], lines[2]});

  const std::string second = lines_of(dump(segment, {"--json"}).out).at(1);
  CHECK(json_at(second, "/position") == std::to_string(first.size()));
  CHECK(json_at(second, "/records/0/value") == R"({"base64":"/w=="})");
  CHECK(dump("").exit_code == 0);
}

TEST_CASE("Dump reports damage and prints what is intact") {
  const std::string intact = batch_at(1, {kSomeTime, "k", "intact"});
  std::string flipped = batch_at(0, {kSomeTime, "k", "flipped"});
  flipped[flipped.size() - 2] ^= 1;

  const Outcome bad_checksum = dump(flipped + intact);
  CHECK(bad_checksum.exit_code == 1);
  CHECK(contains(lines_of(bad_checksum.out).at(0), "DAMAGED"));
  CHECK(contains(bad_checksum.out, "value='intact'"));

  for (const std::string& tail :
       {intact.substr(0, 5), intact.substr(0, intact.size() - 1), std::string(99, '\0')}) {
    const Outcome torn = dump(intact + tail);
    CHECK(torn.exit_code == 1);
    CHECK(contains(torn.out, "value='intact'"));
    CHECK(contains(torn.err, fmt::format("at byte {}", intact.size())));
  }
  CHECK(contains(run_baton({"dump", "missing.log"}).err, "missing.log"));
}

}  // namespace
}  // namespace baton::test
