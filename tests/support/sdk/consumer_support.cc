#include "tests/support/sdk/consumer_support.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace baton::test::consuming {
namespace {

void ignore_log(LogLevel /*level*/, std::string_view /*message*/) {}

RebalanceListener::Callback noting(Partitions& notes, RebalanceListener::Callback also) {
  return [&notes, also = std::move(also)](const Partitions& partitions) {
    notes.insert(notes.end(), partitions.begin(), partitions.end());
    if (also) also(partitions);
  };
}

}  // namespace

OffsetList offsets_from(Offset first, Offset end) {
  OffsetList offsets(static_cast<std::size_t>(end - first));
  std::iota(offsets.begin(), offsets.end(), first);
  return offsets;
}

Site::Site(Settings settings)
    : Site(GENERATE(GroupProtocol::kIncremental, GroupProtocol::kClassic), std::move(settings)) {}

Site::Site(GroupProtocol only, Settings settings)
    : protocol(only),
      broker([&] {
        settings.emplace("group.initial.rebalance.delay.ms", "0");
        return BrokerOptions{.settings = settings};
      }()),
      admin({.brokers = {broker.address()}, .timeout = kPatience, .log = ignore_log}),
      producer({.brokers = {broker.address()}, .log = ignore_log}) {}

void Site::create(const std::string& topic, int partitions, Settings configs) {
  admin.create_topic({.name = topic, .partitions = partitions, .configs = std::move(configs)});
}

void Site::fill(const TopicPartition& where, int count, std::string_view value) {
  for (int sent = 0; sent < count; ++sent) {
    producer.send({.topic = where.topic, .value = value, .partition = where.partition});
  }
  producer.flush();
}

ConsumerOptions Site::options(std::string group) const {
  return {.brokers = {broker.address()},
          .group = std::move(group),
          .group_protocol = is_classic() ? std::optional(protocol) : std::nullopt,
          .heartbeat_interval = 50ms,
          .session_timeout = 2 * kPatience,
          .metadata_max_age = 50ms,
          .default_api_timeout = kPatience};
}

Offset Site::committed(const TopicPartition& where) {
  return admin.list_consumer_group_offsets("billing")[where].offset;
}

Reader::Reader(ConsumerOptions options) {
  options.log = [this](LogLevel level, std::string_view message) {
    const std::lock_guard lock(mutex_);
    if (level >= LogLevel::kWarning) warnings_.emplace_back(message);
  };
  consumer = std::make_unique<Consumer>(std::move(options));
}

void Reader::subscribe(std::vector<std::string> topics, RebalanceListener also) {
  const auto on_assigned = [this,
                            note = noting(assigned, also.on_partitions_assigned)](const Partitions& added) {
    ++rebalances;
    note(added);
  };
  consumer->subscribe(std::move(topics),
                      {.on_partitions_revoked = noting(revoked, also.on_partitions_revoked),
                       .on_partitions_assigned = on_assigned,
                       .on_partitions_lost = noting(lost, also.on_partitions_lost)});
}

void Reader::poll(Millis timeout) {
  for (const Record& record : consumer->poll(timeout)) {
    records.push_back(record);
    offsets[record.topic_partition()].push_back(record.offset());
  }
}

void Reader::read(std::size_t total) {
  poll_until({this}, [&] { return records.size() >= total; });
}

Error Reader::poll_to_error() {
  return error_from([this] { poll_until({this}, [] { return false; }); });
}

std::size_t Reader::warnings(std::string_view text) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::count_if(warnings_, [&](const std::string& warning) { return warning.contains(text); });
}

void poll_until(std::initializer_list<Reader*> readers, const std::function<bool()>& condition) {
  const Instant deadline = steady_now() + kPatience;
  while (!condition()) {
    if (steady_now() > deadline) FAIL("polling never met the condition");
    for (Reader* reader : readers) reader->poll(5ms);
  }
}

}  // namespace baton::test::consuming
