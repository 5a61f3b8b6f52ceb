// The SDK's driver, which only consumes; tests/interop/driver.h describes its command line and output.

#include <baton/consumer.h>
#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

namespace {

constexpr std::chrono::milliseconds kInterval{100};

void report(std::string_view line) {
  fmt::print("{}\n", line);
  std::fflush(stdout);
}

baton::RebalanceListener::Callback reporter(std::string_view event) {
  return [event](const std::vector<baton::TopicPartition>& partitions) {
    std::string line(event);
    for (const baton::TopicPartition& each : partitions) line += fmt::format(" {}", each.partition);
    report(line);
  };
}

bool input_has_ended() {
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN, .revents = 0};
  return ::poll(&input, 1, 0) > 0;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  baton::Consumer consumer({.brokers = {words.at(1)},
                            .group = words.at(3),
                            .client_id = words.at(5),
                            .group_protocol = words.at(4) == "uniform" ? baton::GroupProtocol::kIncremental
                                                                       : baton::GroupProtocol::kClassic,
                            .assignors = {words.at(4)},
                            .heartbeat_interval = kInterval,
                            .session_timeout = std::chrono::seconds(45)});
  consumer.subscribe({words.at(2)}, {.on_partitions_revoked = reporter("revoked"),
                                     .on_partitions_assigned = reporter("assigned"),
                                     .on_partitions_lost = reporter("lost")});
  while (!input_has_ended()) {
    for (const baton::Record& record : consumer.poll(kInterval)) {
      const baton::RecordHeader header = record.headers().at(0);
      report(fmt::format("record {} {} {} {} {}={}", record.partition(), record.offset(), record.key(),
                         record.value(), header.name, header.value.value_or("")));
    }
  }
  consumer.close();
}
