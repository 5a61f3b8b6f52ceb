#include "client/producer/outcome.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "client/errors.h"
#include "client/net/loop.h"

namespace baton {

RecordMetadata SendFuture::get() const { return batch_->get(index_, timestamp_); }

void SendFuture::wait() const { batch_->wait_until(client::kNever); }

bool SendFuture::wait_for(std::chrono::milliseconds timeout) const {
  return batch_->wait_until(client::deadline_after(timeout));
}

namespace client {

void Outcome::settle(std::int32_t count, Result<Placement> result) {
  if (!result) result.error().message = fmt::format("{}: {}", to_string(where_), result.error().message);
  const std::int32_t begin = record_count();
  runs_.push_back({begin, begin + count, std::move(result)});
}

void Outcome::publish() {
  const std::lock_guard lock(mutex_);
  for (const Run& run : runs_) {
    if (run.result) continue;
    unseen_.resize(static_cast<std::size_t>(runs_.back().end));
    std::fill(unseen_.begin() + run.begin, unseen_.begin() + run.end, true);
  }
  if (has_failures()) {
    for (const Listener& listener : listeners_) unseen_[static_cast<std::size_t>(listener.index)] = false;
  }
  published_ = true;
  changed_.notify_all();
}

std::int32_t Outcome::failure_count() const {
  std::int32_t count = 0;
  for (const Run& run : runs_) {
    if (!run.result) count += run.end - run.begin;
  }
  return count;
}

const Failure* Outcome::first_failure() const {
  const auto run = std::ranges::find_if(runs_, [](const Run& each) { return !each.result; });
  return run == runs_.end() ? nullptr : &run->result.error();
}

bool Outcome::wait_until(Instant deadline) const {
  std::unique_lock lock(mutex_);
  return client::wait_until(changed_, lock, deadline, [this] { return published_; });
}

RecordMetadata Outcome::get(std::int32_t index, TimestampMs timestamp) {
  wait_until(kNever);
  const Run& run = run_of(index);
  if (!run.result) {
    const std::lock_guard lock(mutex_);
    unseen_[static_cast<std::size_t>(index)] = false;
    raise(run.result.error());
  }
  RecordMetadata record{where_.topic, where_.partition};
  locate(run, index, timestamp, record);
  return record;
}

void Outcome::run_callbacks(const Logger& log) {
  RecordMetadata record{where_.topic, where_.partition};
  for (const Listener& listener : std::exchange(listeners_, {})) {
    const Run& run = run_of(listener.index);
    locate(run, listener.index, listener.timestamp, record);
    const auto error = run.result ? std::nullopt : std::optional(to_error(run.result.error()));
    try {
      listener.callback(record, error ? &*error : nullptr);
    } catch (const std::exception& thrown) {
      log.error("a send callback threw: {}", printable(thrown.what()));
    } catch (...) {
      log.error("a send callback threw");
    }
  }
}

void Outcome::add_unseen_to(Unseen& total) const {
  const std::lock_guard lock(mutex_);
  const auto first = std::find(unseen_.begin(), unseen_.end(), true);
  if (first == unseen_.end()) return;
  total.count += static_cast<std::size_t>(std::count(first, unseen_.end(), true));
  if (!total.first) total.first = run_of(static_cast<std::int32_t>(first - unseen_.begin())).result.error();
}

const Outcome::Run& Outcome::run_of(std::int32_t index) const {
  return *std::ranges::upper_bound(runs_, index, {}, &Run::end);
}

void Outcome::locate(const Run& run, std::int32_t index, TimestampMs timestamp, RecordMetadata& record) {
  const Placement placement = run.result.value_or(Placement{});
  record.offset =
      placement.first_offset == kNoOffset ? kNoOffset : placement.first_offset + index - run.begin;
  record.timestamp = placement.append_time == kNoTimestamp ? timestamp : placement.append_time;
}

void FailureLedger::add(OutcomePtr failed) {
  const std::lock_guard lock(mutex_);
  failed_.push_back(std::move(failed));
  if (failed_.size() < next_fold_) return;
  std::erase_if(failed_, [this](const OutcomePtr& outcome) {
    const bool abandoned = outcome.use_count() == 1;
    if (abandoned) outcome->add_unseen_to(folded_);
    return abandoned;
  });
  next_fold_ = std::max(kFirstFold, 2 * failed_.size());
}

Status FailureLedger::report() {
  const std::lock_guard lock(mutex_);
  Outcome::Unseen unseen = std::exchange(folded_, {});
  for (const OutcomePtr& outcome : std::exchange(failed_, {})) outcome->add_unseen_to(unseen);
  if (!unseen.first) return {};
  if (unseen.count == 1)
    return fail(unseen.first->code, "a record was not delivered to {}", unseen.first->message);
  return fail(unseen.first->code, "{} records were not delivered, the first to {}", unseen.count,
              unseen.first->message);
}

}  // namespace client
}  // namespace baton
