#include <pthread.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <future>

#include "tests/support/sdk/sdk_support.h"

namespace baton::test::sdk {
namespace {

std::ptrdiff_t count_entries(const char* folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

bool blocks_termination_signals() {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  return sigismember(&blocked, SIGINT) == 1 && sigismember(&blocked, SIGTERM) == 1;
}

TEST_CASE("Hundreds of clients share a few threads and connections") {
  constexpr int kClients = 300;
  BrokerProcess broker;
  const std::ptrdiff_t threads_before = count_entries("/proc/self/task");
  const std::ptrdiff_t files_before = count_entries("/proc/self/fd");

  std::vector<Producer> producers;
  std::vector<SendFuture> futures;
  for (int made = 0; made < kClients; ++made) {
    producers.emplace_back(ProducerOptions{.brokers = {broker.address()}});
    futures.push_back(producers.back().send({.topic = "t", .partition = 0}));
  }
  for (const SendFuture& future : futures) future.get();

  CHECK(count_entries("/proc/self/task") - threads_before < kClients / 10);
  CHECK(count_entries("/proc/self/fd") - files_before < kClients / 10);
}

TEST_CASE("The SDK's threads leave signals to the application") {
  BrokerProcess broker;
  std::promise<bool> on_callback_thread;
  Producer({.brokers = {broker.address()}}).send({.topic = "t"}, [&](const RecordMetadata&, const Error*) {
    on_callback_thread.set_value(blocks_termination_signals());
  });
  CHECK(on_callback_thread.get_future().get());

  broker.kill();
  std::atomic<int> on_io_thread = -1;
  const auto hook = [&](LogLevel, std::string_view) { on_io_thread = blocks_termination_signals() ? 1 : 0; };
  Admin admin({.brokers = {broker.address()}, .timeout = Millis(100), .log = hook});
  CHECK(eventually([&] {
    error_from([&] { admin.list_topics(); });
    return on_io_thread >= 0;
  }));
  CHECK(on_io_thread == 1);
  CHECK_FALSE(blocks_termination_signals());
}

}  // namespace
}  // namespace baton::test::sdk
