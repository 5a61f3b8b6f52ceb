#include "tests/support/process.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/wait.h>

#include <array>
#include <future>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <thread>

#include "tests/support/spawn.h"

namespace baton::test {
namespace {

// How soon an idle pump notices an exit, or a request from the test.
constexpr int kPumpIntervalMs = 5;

// Appends what one read gives; false if it gave nothing.
bool collect(Descriptor& pipe, std::string& text) {
  if (!pipe.is_open()) return false;
  std::array<char, 65536> buffer;
  const ssize_t count = read(pipe.number(), buffer.data(), buffer.size());
  if (count == 0) pipe.close();
  if (count > 0) text.append(buffer.data(), static_cast<std::size_t>(count));
  return count > 0;
}

// Makes a write to a child that has stopped reading fail instead of ending the test process.
void block_sigpipe_on_this_thread() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

Process::Condition holds(std::string_view part) {
  return [part](std::string_view text) { return text.contains(part); };
}

}  // namespace

// Only the pump thread touches the pipes. It also starts the child, which dies with the thread that did.
struct Process::State {
  void pump(Child child) {
    block_sigpipe_on_this_thread();
    bool has_input = true;
    while (true) {
      std::array<pollfd, 3> pipes{{{.fd = has_input ? child.in.number() : -1, .events = POLLOUT},
                                   {.fd = child.out.number(), .events = POLLIN},
                                   {.fd = child.err.number(), .events = POLLIN}}};
      poll(pipes.data(), pipes.size(), kPumpIntervalMs);

      const std::scoped_lock lock(mutex);
      if (output == Output::kClosing) {
        child.out.close();
        output = Output::kClosed;
      }
      has_input = feed(child.in);
      exit_code = reap();
      // After the exit, one round is not enough: the pipes may hold more than one read takes.
      for (bool more = true; more;) {
        const bool got_out = collect(child.out, out);
        const bool got_err = collect(child.err, err);
        more = exit_code && (got_out || got_err);
      }
      if (exit_code) return;
    }
  }

  // Returns whether input is left.
  bool feed(Descriptor& pipe) {
    if (pipe.is_open() && fed < input.size()) {
      const ssize_t count = ::write(pipe.number(), input.data() + fed, input.size() - fed);
      if (count < 0 && errno == EPIPE) pipe.close();
      if (count > 0) fed += static_cast<std::size_t>(count);
    }
    if (fed < input.size()) return true;
    input.clear();
    fed = 0;
    if (!input_open) pipe.close();
    return false;
  }

  std::optional<int> reap() const {
    siginfo_t ending{};
    waitid(P_PID, pid, &ending, WEXITED | WNOHANG | WNOWAIT);
    if (ending.si_pid == 0) return std::nullopt;
    kill(-pid, SIGKILL);  // Until the child is reaped, its id can name no other group.
    waitpid(pid, nullptr, 0);
    return ending.si_code == CLD_EXITED ? ending.si_status : 128 + ending.si_status;
  }

  bool wait_for(const std::string& stream, const Condition& condition, Millis patience) {
    bool met = false;
    const auto settled = [&] {
      const std::scoped_lock lock(mutex);
      met = condition(stream);
      return met || exit_code.has_value();
    };
    return eventually(settled, patience) && met;
  }

  enum class Output : std::uint8_t { kOpen, kClosing, kClosed };

  std::string program;
  pid_t pid = -1;

  std::mutex mutex;
  std::string input;
  std::size_t fed = 0;
  bool input_open = false;
  Output output = Output::kOpen;
  std::string out;
  std::string err;
  std::optional<int> exit_code;

  std::jthread thread;
};

Process::Process(const Arguments& arguments, ProcessOptions options) : state_(std::make_unique<State>()) {
  state_->program = arguments.at(0);
  state_->input = std::move(options.input);
  state_->input_open = options.keep_input_open;

  std::promise<void> starting;
  std::future<void> started = starting.get_future();
  state_->thread = std::jthread([&, state = state_.get(), promise = std::move(starting)]() mutable {
    Child child;
    try {
      child = spawn(arguments, options);
    } catch (...) {
      promise.set_exception(std::current_exception());
      return;
    }
    state->pid = child.pid;
    promise.set_value();
    state->pump(std::move(child));
  });
  started.get();
}

Process::~Process() {
  signal(SIGKILL);
  state_->thread.join();
}

pid_t Process::pid() const { return state_->pid; }

bool Process::is_running() const {
  const std::scoped_lock lock(state_->mutex);
  return !state_->exit_code;
}

void Process::write(std::string_view text) {
  const std::scoped_lock lock(state_->mutex);
  if (!state_->input_open) throw std::logic_error("write() needs keep_input_open, and no close_input() yet");
  state_->input += text;
}

void Process::close_input() {
  const std::scoped_lock lock(state_->mutex);
  state_->input_open = false;
}

void Process::close_output() {
  {
    const std::scoped_lock lock(state_->mutex);
    state_->output = State::Output::kClosing;
  }
  const auto closed = [this](std::string_view) { return state_->output == State::Output::kClosed; };
  state_->wait_for(state_->out, closed, kPatience);
}

void Process::signal(int number) {
  const std::scoped_lock lock(state_->mutex);
  if (!state_->exit_code) kill(state_->pid, number);
}

std::string Process::out() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->out;
}

std::string Process::err() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->err;
}

bool Process::wait_for_out(std::string_view text, Millis patience) const {
  return wait_for_out(holds(text), patience);
}

bool Process::wait_for_err(std::string_view text, Millis patience) const {
  return wait_for_err(holds(text), patience);
}

bool Process::wait_for_out(const Condition& condition, Millis patience) const {
  return state_->wait_for(state_->out, condition, patience);
}

bool Process::wait_for_err(const Condition& condition, Millis patience) const {
  return state_->wait_for(state_->err, condition, patience);
}

Outcome Process::wait(Millis patience) const {
  if (!eventually([this] { return !is_running(); }, patience)) {
    throw std::runtime_error(fmt::format("{} is still running after {} ms; its standard error:\n{}",
                                         state_->program, patience.count(), err()));
  }
  return {.exit_code = *state_->exit_code, .out = out(), .err = err()};
}

Outcome Process::stop(int signal_number) {
  signal(signal_number);
  return wait();
}

Outcome run_program(const Arguments& arguments, std::string input) {
  return Process(arguments, {.input = std::move(input)}).wait();
}

}  // namespace baton::test
