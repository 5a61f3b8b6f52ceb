#include "tests/cli/harness.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <fstream>

#include "tests/support/programs.h"

namespace baton::test {
namespace {

Arguments concatenate(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

Outcome run_baton(const Arguments& arguments, std::string input) {
  return run_program(concatenate({baton_path()}, arguments), std::move(input));
}

Cli::Cli(BrokerOptions options) : broker_(std::move(options)), admin_({.brokers = {broker_.address()}}) {}

Outcome Cli::run(const Arguments& arguments, std::string input) const {
  return run_program(command(arguments), std::move(input));
}

std::string Cli::out(const Arguments& arguments, std::string input) const {
  const Outcome outcome = run(arguments, std::move(input));
  CAPTURE(arguments, outcome.err);
  REQUIRE(outcome.exit_code == 0);
  return outcome.out;
}

std::string Cli::failure(const Arguments& arguments, std::string input) const {
  const Outcome outcome = run(arguments, std::move(input));
  CAPTURE(arguments, outcome.out, outcome.err);
  REQUIRE(outcome.exit_code == 1);
  return outcome.err;
}

std::unique_ptr<Process> Cli::start(const Arguments& arguments) const {
  return std::make_unique<Process>(command(arguments), ProcessOptions{.keep_input_open = true});
}

std::unique_ptr<Process> Cli::start_writing_to(const std::filesystem::path& output,
                                               const Arguments& arguments) const {
  return std::make_unique<Process>(
      concatenate({"sh", "-c", R"(exec "$@" > "$0")", output}, command(arguments)));
}

bool Cli::has_settled(const std::string& group, std::size_t members, std::size_t partitions) {
  try {
    const ConsumerGroupDescription description = admin_.describe_consumer_group(group);
    std::size_t assigned = 0;
    for (const MemberDescription& member : description.members) {
      if (member.assignment.size() < partitions / members) return false;
      assigned += member.assignment.size();
    }
    return description.state == GroupState::kStable && description.members.size() == members &&
           assigned == partitions;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kGroupIdNotFound) throw;
    return false;
  }
}

Offset Cli::committed(const std::string& group) {
  Offset total = 0;
  for (const auto& [where, commit] : admin_.list_consumer_group_offsets(group)) total += commit.offset;
  return total;
}

Arguments Cli::command(const Arguments& arguments) const {
  return concatenate({baton_path(), "-b", broker_.address()}, arguments);
}

NamedPipe::NamedPipe() {
  checked(mkfifo(path().c_str(), S_IRUSR | S_IWUSR), "mkfifo");
  descriptor_ = Descriptor(checked(open(path().c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC), "open"));
}

bool NamedPipe::is_full() const {
  pollfd room{.fd = descriptor_.number(), .events = POLLOUT};
  return poll(&room, 1, 0) == 0;
}

std::string NamedPipe::drain() {
  std::string text;
  std::array<char, 4096> chunk{};
  for (ssize_t count = 0; (count = read(descriptor_.number(), chunk.data(), chunk.size())) > 0;) {
    text.append(chunk.data(), static_cast<std::size_t>(count));
  }
  return text;
}

std::string json_at(std::string_view document, const std::string& pointer) {
  return nlohmann::json::parse(document).at(nlohmann::json::json_pointer(pointer)).dump();
}

std::string numbered_lines(int first, int last) {
  std::string text;
  for (int number = first; number < last; ++number) text += fmt::format("{0}:{0}\n", number);
  return text;
}

Process::Condition has_lines(std::ptrdiff_t count) {
  return [count](std::string_view text) { return std::ranges::count(text, '\n') >= count; };
}

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

}  // namespace baton::test
