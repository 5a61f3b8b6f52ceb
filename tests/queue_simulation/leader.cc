#include "tests/queue_simulation/leader.h"

namespace baton::test::queueing {

using coordinator::QueuePartition;

Leader::Leader(World& world, Keeper& keeper, Referee& referee, LeaderEpoch epoch)
    : world_(world), keeper_(keeper), referee_(referee), epoch_(epoch) {
  request_ = {.queue = "doers", .openings = {{.key = {}, .leader_epoch = epoch}}};
  tick();
}

void Leader::tick() {
  if (is_over_) return;
  world_.after(Millis(25), [this] { tick(); });
  if (request_) send_request();
  if (!jobs_) return;
  jobs_->expire(world_.now());
  scan();
  write_letters();
  begin_write();
}

void Leader::scan() {
  if (!jobs_->wants_scan()) return;
  std::vector<coordinator::ScannedJob> found;
  const Offset next =
      std::min<Offset>(jobs_->scan_position() + world_.between(1, 80), std::ssize(world_.log));
  for (Offset offset = jobs_->scan_position(); offset < next; ++offset) {
    const std::uint64_t key = world_.defect == Defect::kIgnoresKeys ? 0 : world_.log.at(offset).key;
    found.push_back({offset, {.key_hash = key, .size_bytes = 100}});
  }
  if (!found.empty()) jobs_->add_scanned(found, next, epoch_);
}

void Leader::write_letters() {
  std::vector<coordinator::Offset> offsets;
  for (const coordinator::FailedJob& job : jobs_->failed_jobs(2000)) offsets.push_back(job.offset);
  if (offsets.empty()) return;
  if (world_.defect == Defect::kFinishesBeforeTheLetter) jobs_->finish_failed(offsets, {});
  when_stored([this, offsets] {
    world_.send([this, offsets] {
      for (const Offset offset : offsets) referee_.on_dead_letter(offset);
      world_.send([this, offsets] { jobs_->finish_failed(offsets, {}); });
    });
  });
}

void Leader::poll(const std::string& worker, std::size_t max_jobs, const Deliver& deliver) {
  if (!is_serving()) return;
  coordinator::Appetite appetite{max_jobs, 1'000'000};
  const auto jobs =
      jobs_->acquire({worker}, appetite, [&] { return !jobs_->holds_suspect(worker); }, world_.now());
  if (jobs.empty()) return;
  const auto send = [this, jobs, worker, deliver, acquired = world_.now()] {
    for (const coordinator::AcquiredJob& job : jobs) referee_.on_delivered(job, worker, acquired);
    deliver(jobs);
  };
  world_.defect == Defect::kDeliversBeforeStoring ? send() : when_stored(send);
}

void Leader::acknowledge(const std::string& worker, const coordinator::Acknowledgement& acknowledgement,
                         const std::function<void()>& confirm) {
  if (!is_serving() || !jobs_->acknowledge(worker, acknowledgement, world_.now())) return;
  world_.defect == Defect::kConfirmsBeforeStoring ? confirm() : when_stored(confirm);
}

void Leader::disconnect(const std::string& worker) {
  if (is_serving()) jobs_->take_back(worker, coordinator::Departure::kDisconnected, world_.now());
}

bool Leader::is_done() const {
  return is_serving() && !request_ && !jobs_->has_changes() && jobs_->start() == std::ssize(world_.log);
}

void Leader::when_stored(std::function<void()> then) {
  awaiting_writes_.emplace(fence_.write + 1, std::move(then));
  begin_write();
}

void Leader::begin_write() {
  if (request_ || (!jobs_->has_changes() && awaiting_writes_.empty())) return;
  ++fence_.write;
  request_ = {.queue = "doers", .writes = {{{}, fence_, jobs_->take_changes()}}};
  send_request();
}

void Leader::send_request() {
  const auto finish = [this, number = requests_answered_](const coordinator::StateReply& reply) {
    if (is_over_ || number != requests_answered_) return;
    ++requests_answered_;
    request_.reset();
    is_over_ = jobs_ ? !reply.written.front() : !reply.opened.front();
    if (is_over_) return;
    if (!jobs_) load(*reply.opened.front());
    while (!awaiting_writes_.empty() && awaiting_writes_.begin()->first <= fence_.write)
      awaiting_writes_.extract(awaiting_writes_.begin()).mapped()();
    begin_write();
  };
  world_.send([this, request = *request_, finish] { keeper_.submit(request, finish); });
}

void Leader::load(const coordinator::StateWrite& stored) {
  fence_ = stored.fence;
  const TimestampMs now = world_.defect == Defect::kForgetsLocks ? 0 : world_.now();
  jobs_ = stored.jobs.progress.empty() ? QueuePartition(world_.policy, 0)
                                       : QueuePartition::restore(world_.policy, stored.jobs, now).value();
}

}  // namespace baton::test::queueing
