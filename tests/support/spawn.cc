#include "tests/support/spawn.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>

#include <array>
#include <tuple>

#include "client/testing/harness/harness.h"

namespace baton::test {
namespace {

constexpr int kCannotRun = 127;

// The child's end, which blocks, and the parent's, which does not.
std::pair<Descriptor, Descriptor> make_pipe(bool child_reads) {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "pipe");
  if (!child_reads) std::swap(ends[0], ends[1]);
  checked(fcntl(ends[1], F_SETFL, O_NONBLOCK), "fcntl");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

// Ignored and blocked signals survive exec, and would change how the program meets Ctrl-C or a closed pipe.
void restore_default_signals() {
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM}) std::signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
}

}  // namespace

Child spawn(const Arguments& arguments, const ProcessOptions& options) {
  Child child;
  std::array<Descriptor, 3> streams;
  if (options.input_file.empty()) {
    std::tie(streams[0], child.in) = make_pipe(/*child_reads=*/true);
  } else {
    streams[0] =
        Descriptor(checked(open(options.input_file.c_str(), O_RDONLY | O_CLOEXEC), options.input_file));
  }
  std::tie(streams[1], child.out) = make_pipe(/*child_reads=*/false);
  std::tie(streams[2], child.err) = make_pipe(/*child_reads=*/false);

  // Another thread may hold the allocator's lock at the fork, so the child must not allocate.
  const std::vector<std::string> environment = harness::child_environment(options.environment);
  const std::vector<char*> envp = harness::null_terminated(environment);
  const std::vector<char*> argv = harness::null_terminated(arguments);
  const std::string complaint = fmt::format("cannot run {}\n", arguments.at(0));
  const pid_t parent = getpid();

  child.pid = checked(fork(), "fork");
  if (child.pid != 0) {
    setpgid(child.pid, child.pid);  // On both sides, since either may run first.
    return child;
  }

  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  restore_default_signals();
  for (int stream = 0; stream < 3; ++stream) dup2(streams[stream].number(), stream);
  if (getppid() == parent &&
      (options.working_directory.empty() || chdir(options.working_directory.c_str()) == 0)) {
    execvpe(argv[0], argv.data(), envp.data());
  }
  std::ignore = ::write(STDERR_FILENO, complaint.data(), complaint.size());
  _exit(kCannotRun);
}

}  // namespace baton::test
