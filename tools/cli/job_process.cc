#include "tools/cli/job_process.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <map>
#include <system_error>

#include "base/base64.h"
#include "base/text.h"
#include "tools/cli/console.h"

namespace baton::cli {
namespace {

constexpr std::string_view kJobPrefix = "BATON_JOB_";
// Linux refuses a longer variable, and limits them all together.
constexpr std::size_t kMaxVariableBytes = std::size_t{120} << 10;
constexpr std::size_t kMaxEnvironmentBytes = std::size_t{1} << 20;

void check_call(bool has_succeeded, const char* deed) {
  if (!has_succeeded) throw std::system_error(errno, std::generic_category(), deed);
}

std::filesystem::path find_program(const std::string& name) {
  const auto is_program = [](const std::filesystem::path& path) {
    return access(path.c_str(), X_OK) == 0 && !std::filesystem::is_directory(path);
  };
  const char* folders = name.contains('/') ? "." : std::getenv("PATH");
  for (const std::string_view folder : split_list(folders == nullptr ? "/usr/bin:/bin" : folders, ':')) {
    if (std::filesystem::path path = std::filesystem::path(folder) / name; is_program(path)) return path;
  }
  fail_usage("there is no program {} that can be run", quote(name));
}

// Fails rather than run a job without a part of it.
Result<std::vector<std::string>> variables_of(const Job& job) {
  std::map<std::string, std::string_view> values;
  if (job.has_key()) values["KEY"] = job.key();
  for (const RecordHeader& header : job.headers()) {
    std::string name = absl::AsciiStrToUpper(std::string(header.name));
    std::ranges::replace_if(name, [](char each) { return !is_ascii_word({&each, 1}, ""); }, '_');
    values["HEADER_" + name] = header.value.value_or("");
  }
  std::vector<std::string> variables{fmt::format("{}TOPIC={}", kJobPrefix, job.topic()),
                                     fmt::format("{}PARTITION={}", kJobPrefix, job.partition()),
                                     fmt::format("{}OFFSET={}", kJobPrefix, job.offset()),
                                     fmt::format("{}TIMESTAMP={}", kJobPrefix, job.timestamp()),
                                     fmt::format("{}DELIVERY_COUNT={}", kJobPrefix, job.delivery_count())};
  std::size_t bytes = 0;
  for (const auto& [name, value] : values) {
    // A variable ends at a zero byte.
    const std::string& added = variables.emplace_back(
        value.contains('\0') ? fmt::format("{}BASE64_{}={}", kJobPrefix, name, to_base64(value))
                             : fmt::format("{}{}={}", kJobPrefix, name, value));
    bytes += added.size() + sizeof(char*);
    if (added.size() > kMaxVariableBytes || bytes > kMaxEnvironmentBytes)
      return fail(ErrorCode::kMessageTooLarge, "its key or its headers are too large for variables");
  }
  return variables;
}

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (const std::string& each : strings) pointers.push_back(const_cast<char*>(each.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// In a process group of its own, so that Ctrl-C lets it finish.
pid_t spawn(const std::filesystem::path& program, const std::vector<std::string>& arguments,
            const std::vector<std::string>& variables, int input) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  pid_t child = 0;
  const int error = posix_spawn(&child, program.c_str(), &actions, &attributes, c_strings(arguments).data(),
                                c_strings(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start the command");
  return child;
}

}  // namespace

JobCommand::JobCommand(std::vector<std::string> arguments)
    : arguments_(std::move(arguments)), program_(find_program(arguments_.front())) {
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with(kJobPrefix)) inherited_.emplace_back(*variable);
  }
}

Status JobCommand::run(const Job& job) const {
  BATON_ASSIGN(std::vector<std::string> variables, variables_of(job));
  variables.insert(variables.end(), inherited_.begin(), inherited_.end());
  // A file, unlike a pipe, holds a value of any size whether or not the command reads it.
  const int input = memfd_create("job", MFD_CLOEXEC);
  check_call(input >= 0, "cannot make the command's input");
  const absl::Cleanup close_input = [input] { close(input); };
  const std::string_view value = job.value();
  check_call(pwrite(input, value.data(), value.size(), 0) == std::ssize(value),
             "cannot write the command's input");

  const pid_t child = spawn(program_, arguments_, variables, input);
  int status = 0;
  while (waitpid(child, &status, 0) < 0) check_call(errno == EINTR, "cannot wait for the command");
  if (WIFSIGNALED(status))
    return fail(ErrorCode::kUnknownServerError, "{} was ended by signal {}", arguments_.front(),
                WTERMSIG(status));
  if (WEXITSTATUS(status) == 0) return {};
  return fail(ErrorCode::kUnknownServerError, "{} exited with {}", arguments_.front(), WEXITSTATUS(status));
}

}  // namespace baton::cli
