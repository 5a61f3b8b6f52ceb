#include "tests/faults/workload.h"

#include <algorithm>

#include "tests/faults/note.h"

namespace baton::test {
namespace {

using namespace std::chrono_literals;

// Bounds the rate of commits.
constexpr Millis kPollInterval = 50ms;
constexpr Millis kRestlessMemberStay = 3s;
constexpr Millis kPauseAfterError = 500ms;
constexpr Millis kCloseTimeout = 30s;

void request_stop(std::vector<std::jthread>& threads) {
  for (std::jthread& thread : threads) thread.request_stop();
}

LogHook log_as(const std::string& name) {
  return [name](LogLevel level, std::string_view message) {
    if (level >= LogLevel::kWarning) note(fmt::format("  {}: {}", name, message));
  };
}

}  // namespace

Workload::Workload(WorkloadOptions options) : options_(std::move(options)), progress_(kPartitions) {
  for (int i = 0; i < options_.producers; ++i) {
    producers_.push_back(repeat([this, i, run = 0](const std::stop_token& stop) mutable {
      produce(stop, fmt::format("producer-{}.{}", i, run++));
    }));
  }
  for (int i = 0; i < options_.consumers; ++i) {
    consumers_.push_back(repeat([this, i](const std::stop_token& stop) {
      consume(stop, fmt::format("consumer-{}", i),
              i == 0 ? steady_now() + kRestlessMemberStay : Instant::max());
    }));
  }
}

// If the cluster is broken the clients take long to close, and should do so side by side.
Workload::~Workload() {
  request_stop(producers_);
  request_stop(consumers_);
}

void Workload::stop_producing() {
  request_stop(producers_);
  producers_.clear();
}

void Workload::stop_consuming() {
  request_stop(consumers_);
  consumers_.clear();
}

bool Workload::has_written_since(Instant time, PartitionIndex partition) const {
  const std::scoped_lock lock(mutex_);
  return progress_.at(partition).written > time;
}

bool Workload::has_written_since(Instant time) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::all_of(progress_, [&](const Progress& progress) { return progress.written > time; });
}

bool Workload::has_committed_since(Instant time) const {
  const std::scoped_lock lock(mutex_);
  return last_commit_ > time;
}

bool Workload::has_read(const std::map<PartitionIndex, Offset>& ends) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::all_of(ends,
                             [&](const auto& end) { return progress_.at(end.first).read >= end.second; });
}

Millis Workload::take_longest_wait() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(longest_wait_, {});
}

History Workload::history() const {
  const std::scoped_lock lock(mutex_);
  return history_;
}

void Workload::produce(const std::stop_token& stop, const std::string& name) {
  Producer producer({.brokers = options_.brokers,
                     .client_id = name,
                     .acks = options_.acks,
                     .enable_idempotence = options_.acks == Acks::kAll,
                     .log = log_as(name)});
  for (std::int64_t sequence = 0; !stop.stop_requested();
       std::this_thread::sleep_for(options_.send_interval)) {
    for (PartitionIndex partition = 0; partition < kPartitions; ++partition) {
      send(producer, partition, fmt::format("{}:{}", name, sequence++));
    }
  }
  producer.close(kCloseTimeout);
}

void Workload::send(Producer& producer, PartitionIndex partition, const std::string& value) {
  producer.send(
      {.topic = kTopic, .value = value, .partition = partition},
      [this, partition, value, sent = steady_now()](const RecordMetadata& stored, const Error* error) {
        const std::scoped_lock lock(mutex_);
        if (error != nullptr) {
          history_.errors.push_back(fmt::format("sending {}: {}", value, error->what()));
          return;
        }
        history_.acknowledged.push_back({partition, stored.offset, value});
        progress_.at(partition).written = sent;
        longest_wait_ = std::max(longest_wait_, std::chrono::ceil<Millis>(steady_now() - sent));
      });
}

void Workload::consume(const std::stop_token& stop, const std::string& name, Instant until) {
  Grants grants;
  const auto on_assigned = [&](const std::vector<TopicPartition>& partitions) {
    const std::scoped_lock lock(mutex_);
    for (const TopicPartition& where : partitions) {
      grants[where.partition] = progress_.at(where.partition).committed;
    }
  };
  Consumer consumer({.brokers = options_.brokers,
                     .group = kGroup,
                     .client_id = name,
                     .enable_auto_commit = false,
                     .heartbeat_interval = 250ms,
                     .log = log_as(name)});
  consumer.subscribe({kTopic}, {.on_partitions_assigned = on_assigned});
  while (!stop.stop_requested() && steady_now() < until) {
    const Offsets positions = deliver(consumer.poll(kPollInterval), grants);
    if (!positions.empty()) commit(consumer, positions);
    std::this_thread::sleep_for(kPollInterval);
  }
  consumer.close();
}

Offsets Workload::deliver(const Records& records, Grants& grants) {
  const std::scoped_lock lock(mutex_);
  Offsets positions;
  for (const Record& record : records) {
    const PartitionIndex partition = record.partition();
    if (const auto grant = grants.extract(partition)) {
      history_.resumptions.push_back({partition, record.offset(), grant.mapped()});
    }
    history_.delivered.push_back({partition, record.offset(), std::string(record.value())});
    Progress& progress = progress_.at(partition);
    progress.read = std::max(progress.read, record.offset() + 1);
    positions[record.topic_partition()] = {.offset = record.offset() + 1,
                                           .metadata = fmt::format("commit-{}", history_.delivered.size()),
                                           .leader_epoch = record.leader_epoch()};
  }
  return positions;
}

void Workload::commit(Consumer& consumer, const Offsets& offsets) {
  const Instant began = steady_now();
  try {
    consumer.commit_sync(offsets);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCommitFailed) return;  // The partitions have moved on.
    throw;
  }
  const std::scoped_lock lock(mutex_);
  last_commit_ = std::max(last_commit_, began);
  for (const auto& [where, position] : offsets) {
    history_.commits.push_back({where.partition, position.offset, position.metadata});
    Progress& progress = progress_.at(where.partition);
    progress.committed = std::max(progress.committed, position.offset);
  }
}

std::jthread Workload::repeat(std::function<void(const std::stop_token&)> work) {
  return std::jthread([this, work = std::move(work)](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      try {
        work(stop);
      } catch (const Error& error) {
        std::this_thread::sleep_for(kPauseAfterError);
        const std::scoped_lock lock(mutex_);
        history_.errors.emplace_back(error.what());
      }
    }
  });
}

}  // namespace baton::test
