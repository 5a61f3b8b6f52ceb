#include "tests/interop/driver.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <exception>
#include <sstream>

#include "tests/support/catch.h"

namespace baton::test::interop {
namespace {

constexpr int kLacksToolchain = 3;
// The first use downloads and compiles.
constexpr Millis kPreparationPatience = std::chrono::minutes(9);

// Leaves out a last line that is still being written.
std::vector<std::string> whole_lines(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line) && !stream.eof();) lines.push_back(line);
  return lines;
}

}  // namespace

Arguments Driver::with(const Arguments& arguments) const {
  Arguments whole = command;
  whole.insert(whole.end(), arguments.begin(), arguments.end());
  return whole;
}

Driver prepare_driver(const std::string& client) {
  if (client == "sdk") return {.client = client, .command = {BATON_SDK_DRIVER}, .lacks = ""};
  const Outcome outcome = Process({"tests/interop/drivers/prepare", client}).wait(kPreparationPatience);
  const std::vector<std::string> lines = whole_lines(outcome.out);
  if (outcome.exit_code == kLacksToolchain) return {.client = client, .command = {}, .lacks = lines.at(0)};
  if (outcome.exit_code != 0) FAIL("could not prepare " << client << ":\n" << outcome.err);
  return {.client = client, .command = lines, .lacks = ""};
}

Member::Member(const Arguments& command) : process_(command, {.keep_input_open = true}) {}

Member::~Member() {
  if (std::uncaught_exceptions() > 0) fmt::print(stderr, "---- a driver's log ----\n{}\n", process_.err());
}

Partitions Member::owned() const {
  Partitions owned;
  for (const std::string& line : lines()) {
    std::istringstream words(line);
    std::string event;
    words >> event;
    for (PartitionIndex partition = 0; event != "record" && words >> partition;) {
      if (event == "assigned") owned.insert(partition);
      if (event == "revoked") owned.erase(partition);
    }
  }
  return owned;
}

std::vector<std::string> Member::records() const {
  constexpr std::string_view kPrefix = "record ";
  std::vector<std::string> records;
  for (const std::string& line : lines()) {
    if (line.starts_with(kPrefix)) records.push_back(line.substr(kPrefix.size()));
  }
  return records;
}

std::size_t Member::revocation_count() const {
  return static_cast<std::size_t>(
      std::ranges::count_if(lines(), [](const std::string& line) { return line.starts_with("revoked "); }));
}

void Member::kill() {
  stopped_ = true;
  process_.stop(SIGKILL);
}

void Member::stop() {
  stopped_ = true;
  process_.close_input();
  REQUIRE(process_.wait().exit_code == 0);
}

std::vector<std::string> Member::lines() const {
  if (!stopped_ && !process_.is_running()) FAIL("a driver ended before the test told it to");
  std::vector<std::string> lines = whole_lines(process_.out());
  for (const std::string& line : lines) {
    if (line.starts_with("lost ")) FAIL("a driver " << line);
  }
  return lines;
}

}  // namespace baton::test::interop
