#include "client/testing/sandbox.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>

#include "client/testing/harness/harness.h"

namespace baton::testing {
namespace {

// SIGUSR1 ends the rest of the group, so that nothing writes to the folder while the guard removes it.
constexpr const char* kGuardScript =
    R"(trap '' USR1; read -r line; kill -s USR1 0; command -p rm -rf -- "$1"; kill -s KILL 0)";

struct Launch {
  std::vector<std::string> arguments;
  // 0 makes a new one.
  pid_t group = 0;
  // A descriptor, or -1 for no input.
  int input = -1;
  std::filesystem::path output = "/dev/null";
};

void redirect(posix_spawn_file_actions_t& actions, const Launch& launch) {
  if (launch.input < 0) {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  } else {
    posix_spawn_file_actions_adddup2(&actions, launch.input, STDIN_FILENO);
  }
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, launch.output.c_str(),
                                   O_WRONLY | O_CREAT | O_APPEND, S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
}

// A child would otherwise inherit the signals that its parent blocks or ignores.
void set_group_and_signals(posix_spawnattr_t& attributes, pid_t group) {
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGUSR1);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setpgroup(&attributes, group);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
}

pid_t start(const Launch& launch) {
  const std::vector<std::string> environment = harness::child_environment();
  const std::vector<char*> envp = harness::null_terminated(environment);
  const std::vector<char*> argv = harness::null_terminated(launch.arguments);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  redirect(actions, launch);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  set_group_and_signals(attributes, launch.group);

  pid_t pid = -1;
  const int error = posix_spawnp(&pid, argv[0], &actions, &attributes, argv.data(), envp.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    throw std::system_error(error, std::generic_category(), "cannot run " + launch.arguments[0]);
  return pid;
}

}  // namespace

Child::~Child() {
  signal(SIGKILL);
  while (!exit_code_) reap(0);
}

void Child::signal(int number) {
  if (!exit_code()) kill(pid_, number);
}

std::optional<int> Child::exit_code() {
  if (!exit_code_) reap(WNOHANG);
  return exit_code_;
}

void Child::reap(int flags) {
  // Stays 0 if the application ignores SIGCHLD, which discards the status.
  int status = 0;
  const pid_t reaped = waitpid(pid_, &status, flags);
  if (reaped == 0 || (reaped < 0 && errno == EINTR)) return;
  exit_code_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

Sandbox::Sandbox() : folder_(harness::make_temporary_folder()) {
  try {
    start_guard();
  } catch (...) {
    clear_away();
    throw;
  }
}

Sandbox::~Sandbox() { clear_away(); }

pid_t Sandbox::spawn(const std::vector<std::string>& arguments, const std::filesystem::path& output) const {
  return start({.arguments = arguments, .group = guard_->pid(), .output = output});
}

void Sandbox::start_guard() {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  lifeline_ = ends[1];
  try {
    guard_.emplace(start({.arguments = {"/bin/sh", "-c", kGuardScript, "sh", folder_}, .input = ends[0]}));
  } catch (...) {
    close(ends[0]);
    throw;
  }
  close(ends[0]);
}

// Does not leave the work to the guard, since a forked copy of this process may hold the pipe open.
void Sandbox::clear_away() {
  if (guard_ && !guard_->exit_code()) kill(-guard_->pid(), SIGKILL);
  guard_.reset();
  if (lifeline_ >= 0) close(lifeline_);
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

}  // namespace baton::testing
