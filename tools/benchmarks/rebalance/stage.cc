#include "tools/benchmarks/rebalance/stage.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

namespace baton::bench {
namespace {

using std::chrono_literals::operator""ms;

constexpr std::size_t kValueBytes = 100;

}  // namespace

void wait_for(const std::string& what, const std::function<bool()>& condition) {
  const Clock::time_point deadline = Clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (Clock::now() > deadline) throw std::runtime_error("waited a minute for " + what);
    std::this_thread::sleep_for(2ms);
  }
}

double percentile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  const auto rank = static_cast<std::size_t>(std::ceil(share * static_cast<double>(values.size())));
  return values.at(std::max<std::size_t>(rank, 1) - 1);
}

void Ledger::note_revoked(const std::vector<TopicPartition>& partitions) {
  const Clock::time_point now = Clock::now();
  const std::lock_guard lock(mutex_);
  for (const TopicPartition& where : partitions) {
    Lane& lane = lanes_[where.partition];
    if (!lane.revoked_at) lane.revoked_at = now;
    lane.last_record.reset();
    ++totals_.moves;
  }
}

void Ledger::note_records(const Records& records) {
  const Clock::time_point now = Clock::now();
  const std::lock_guard lock(mutex_);
  for (const Record& record : records) {
    Lane& lane = lanes_[record.partition()];
    if (const auto revoked_at = std::exchange(lane.revoked_at, std::nullopt))
      totals_.waits_ms.push_back(Ms(now - *revoked_at).count());
    if (lane.last_record) longest_gap_ = std::max<Ms>(longest_gap_, now - *lane.last_record);
    if (!lane.first_record) lane.first_record = now;
    lane.last_record = now;
    ++totals_.records;
    totals_.repeated += record.offset() < lane.next ? 1 : 0;
    totals_.skipped += std::max<Offset>(record.offset() - lane.next, 0);
    lane.next = std::max(lane.next, record.offset() + 1);
  }
}

Ledger::Totals Ledger::totals() const {
  const std::lock_guard lock(mutex_);
  return totals_;
}

bool Ledger::is_anything_waiting() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(lanes_, [](const Lane& lane) { return lane.revoked_at.has_value(); });
}

Ms Ledger::take_longest_gap() {
  const std::lock_guard lock(mutex_);
  return std::exchange(longest_gap_, {});
}

std::optional<Clock::time_point> Ledger::resumption(const std::vector<PartitionIndex>& partitions) const {
  const std::lock_guard lock(mutex_);
  Clock::time_point last;
  for (const PartitionIndex index : partitions) {
    if (!lanes_[index].first_record) return std::nullopt;
    last = std::max(last, *lanes_[index].first_record);
  }
  return last;
}

void Ledger::forget_records(const std::vector<PartitionIndex>& partitions) {
  const std::lock_guard lock(mutex_);
  for (const PartitionIndex index : partitions) lanes_[index] = {.next = lanes_[index].next};
}

Member::Member(const ConsumerOptions& options, const std::string& topic, Ledger& ledger, Ms cost)
    : consumer_(options) {
  const auto on_revoked = [this, &ledger](const std::vector<TopicPartition>& gone) {
    ledger.note_revoked(gone);
    const std::lock_guard lock(mutex_);
    std::erase_if(partitions_, [&](const auto& where) { return std::ranges::binary_search(gone, where); });
    partition_count_ = static_cast<int>(partitions_.size());
  };
  const auto on_assigned = [this](const std::vector<TopicPartition>& added) {
    last_assigned_at_ = Clock::now();
    const std::lock_guard lock(mutex_);
    partitions_.insert(partitions_.end(), added.begin(), added.end());
    partition_count_ = static_cast<int>(partitions_.size());
  };
  consumer_.subscribe({topic}, {on_revoked, on_assigned, on_revoked});
  thread_ = std::thread([this, &ledger, cost] { run(ledger, cost); });
}

Member::~Member() {
  request_stop();
  thread_.join();
}

void Member::request_stop() { consumer_.wakeup(); }

std::vector<TopicPartition> Member::partitions() const {
  const std::lock_guard lock(mutex_);
  return partitions_;
}

void Member::run(Ledger& ledger, Ms cost) {
  try {
    while (true) {
      const Records records = consumer_.poll(std::chrono::minutes(1));
      ledger.note_records(records);
      if (cost > Ms::zero()) std::this_thread::sleep_for(cost * records.size());
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kWakeup) throw;
  }
  consumer_.close();
}

Stage::Stage(std::string broker, std::string name, int partitions)
    : admin({.brokers = {broker}}),
      options{.brokers = {std::move(broker)}, .group = name},
      ledger(partitions),
      name_(std::move(name)),
      partitions_(partitions) {
  admin.create_topic({.name = name_, .partitions = partitions});
}

Stage::~Stage() {
  stop_feeding();
  for (const auto& member : members) member->request_stop();
}

void Stage::feed(std::vector<double> rates) {
  feeder_ = std::jthread([this, rates = std::move(rates)](const std::stop_token& stop) {
    Producer producer({.brokers = options.brokers});
    const std::string value(kValueBytes, 'v');
    // Staggered, so that slow partitions do not all come due at once.
    std::vector<double> due;
    for (int index = 0; index < partitions_; ++index) due.push_back(static_cast<double>(index) / partitions_);
    for (Clock::time_point last = Clock::now(); !stop.stop_requested();) {
      std::this_thread::sleep_for(1ms);
      const Clock::time_point now = Clock::now();
      const std::chrono::duration<double> elapsed = now - std::exchange(last, now);
      for (PartitionIndex index = 0; index < partitions_; ++index) {
        for (due[index] += rates[index] * elapsed.count(); due[index] >= 1; --due[index], ++sent_) {
          producer.send({.topic = name_, .value = value, .partition = index});
        }
      }
    }
    producer.close();
  });
}

std::int64_t Stage::stop_feeding() {
  feeder_ = {};
  return sent_;
}

Member& Stage::add_member(Ms cost) {
  return *members.emplace_back(std::make_unique<Member>(options, name_, ledger, cost));
}

void Stage::await_balance(int outsiders) const {
  const int count = static_cast<int>(members.size()) + outsiders;
  const int least = partitions_ / count;
  const int most = (partitions_ + count - 1) / count;
  wait_for("even shares", [&] {
    int left = partitions_;
    for (const auto& member : members) {
      const int share = member->partition_count();
      if (share < least || share > most) return false;
      left -= share;
    }
    return left >= outsiders * least && left <= outsiders * most;
  });
}

std::int64_t Stage::lag() {
  auto commits = admin.list_consumer_group_offsets(name_);
  std::map<TopicPartition, OffsetSpec> ends;
  for (PartitionIndex index = 0; index < partitions_; ++index) ends[{name_, index}] = OffsetSpec::latest();
  std::int64_t total = 0;
  for (const auto& [where, end] : admin.list_offsets(ends))
    total += end.offset - std::max<Offset>(commits[where].offset, 0);
  return total;
}

}  // namespace baton::bench
