#include "tests/compose/engine.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <stdexcept>

#include "tests/support/catch.h"
#include "tests/support/programs.h"

namespace baton::test {
namespace {

namespace fs = std::filesystem;

constexpr int kDockerHost = 0;
constexpr int kOtherContainer = 1;
constexpr int kHosts = 13;
constexpr std::size_t kHostsFileBytes = 1024;

}  // namespace

Engine::Engine() : network_(kHosts) {
  for (int host = kOtherContainer + 1; host < kHosts; ++host) free_hosts_.push_back(host);
  // A name that the hosts file lacks fails at once: gRPC's resolver obeys the first line, and libc's is
  // refused.
  std::ofstream(folder_.path() / "resolv.conf") << "lookup file\nnameserver 127.0.0.1\n";
  std::ofstream(folder_.path() / "no-names") << "127.0.0.1 localhost\n";
  fs::copy_file(folder_.path() / "no-names", folder_.path() / "names");
}

Engine::~Engine() {
  while (!containers_.empty()) remove(std::string(containers_.begin()->first));
  if (std::uncaught_exceptions() > 0) fmt::print(stderr, "{}", earlier_logs_);
}

void Engine::up(const Services& services) {
  Services waiting = services;
  std::erase_if(waiting, [&](const auto& entry) { return containers_.contains(entry.first); });
  while (!waiting.empty()) {
    Services wave = waiting;
    std::erase_if(wave, [&](const auto& entry) {
      return std::ranges::any_of(entry.second.depends_on,
                                 [&](const auto& name) { return waiting.contains(name); });
    });
    for (const auto& [name, service] : wave) start(name, service);
    for (const auto& [name, service] : wave) {
      wait_until_healthy(name);
      waiting.erase(name);
    }
  }
}

std::map<std::string, Outcome> Engine::down() {
  std::map<std::string, Outcome> outcomes;
  while (!containers_.empty()) {
    std::vector<std::string> wave;
    for (const auto& [name, container] : containers_) {
      if (is_needed(name)) continue;
      container.process->signal(SIGTERM);
      wave.push_back(name);
    }
    for (const std::string& name : wave) {
      outcomes[name] = process(name).wait();
      remove(name);
    }
  }
  return outcomes;
}

void Engine::kill(const std::string& name) {
  containers_.at(name).process->stop(SIGKILL);
  remove(name);
}

const Process& Engine::process(const std::string& name) const { return *containers_.at(name).process; }

bool Engine::is_healthy(const std::string& name) const {
  const Arguments& check = containers_.at(name).service.health_check;
  return process(name).is_running() && (check.empty() || exec(name, check).exit_code == 0);
}

Outcome Engine::exec(const std::string& name, const Arguments& command) const {
  const Container& container = containers_.at(name);
  return run_program(contained(container.host, container.service, command));
}

Outcome Engine::run_in_container(const Arguments& command, std::string input) const {
  return run_program(contained(kOtherContainer, {}, command), std::move(input));
}

Outcome Engine::run_on_host(const Arguments& command, std::string input) const {
  return run_program(contained(kDockerHost, {}, command), std::move(input));
}

void Engine::start(const std::string& name, const Service& service) {
  Container& container = containers_[name] = {.service = service, .host = free_hosts_.front()};
  free_hosts_.pop_front();
  write_names();
  container.process = std::make_unique<Process>(contained(container.host, service, service.command));
  for (const PublishedPort& port : service.ports) publish(container, port);
}

void Engine::wait_until_healthy(const std::string& name) const {
  const Process& run = process(name);
  if (eventually([&] { return !run.is_running() || is_healthy(name); }) && run.is_running()) return;
  const Arguments& check = containers_.at(name).service.health_check;
  throw std::runtime_error(
      fmt::format("{} did not become healthy\n{}", name, check.empty() ? "" : exec(name, check).err));
}

void Engine::remove(const std::string& name) {
  earlier_logs_ += fmt::format("---- {}\n{}", name, process(name).err());
  free_hosts_.push_back(containers_.at(name).host);
  containers_.erase(name);
  write_names();
}

bool Engine::is_needed(const std::string& name) const {
  return std::ranges::any_of(containers_, [&](const auto& entry) {
    return std::ranges::count(entry.second.service.depends_on, name) > 0;
  });
}

void Engine::publish(Container& container, const PublishedPort& port) const {
  const Arguments forward{
      "socat", "-d", "-d",
      fmt::format("TCP-LISTEN:{},bind={},fork,reuseaddr,nodelay", port.published, port.host_ip),
      fmt::format("TCP:{}:{},nodelay", network_.address(container.host), port.target)};
  const auto& forwarder =
      container.forwarders.emplace_back(std::make_unique<Process>(network_.inside(kDockerHost, forward)));
  if (!forwarder->wait_for_err("listening on")) throw std::runtime_error(forwarder->err());
}

// The containers have the file mounted, so it is overwritten in place and never shrinks.
void Engine::write_names() const {
  std::string text = "127.0.0.1 localhost\n";
  for (const auto& [name, container] : containers_) {
    text += fmt::format("{} {}\n", network_.address(container.host), name);
  }
  text.resize(kHostsFileBytes, '\n');
  std::fstream(folder_.path() / "names", std::ios::in | std::ios::out) << text;
}

Arguments Engine::contained(int host, const Service& service, const Arguments& command) const {
  Arguments all{"unshare",
                "--mount",
                "tests/compose/enter-container",
                fs::path(batond_path()).parent_path(),
                folder_.path() / (host == kDockerHost ? "no-names" : "names"),
                folder_.path() / "resolv.conf",
                service.volume.empty() ? fs::path() : folder_.path() / service.volume,
                service.mount_point};
  for (const auto& [name, value] : service.environment) all.push_back(fmt::format("{}={}", name, value));
  all.insert(all.end(), command.begin(), command.end());
  return network_.inside(host, std::move(all));
}

}  // namespace baton::test
