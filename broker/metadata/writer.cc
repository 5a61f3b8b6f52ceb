#include "broker/metadata/writer.h"

#include <utility>

#include "base/server/work_queue.h"
#include "broker/metadata/schema.h"

namespace baton::broker {
namespace {

// Each lost race was won by another writer, so this many mean that something is wrong.
constexpr int kMaxPlans = 200;

// To a client, the cause is the cluster's state and not its request.
Status unavailable(const Failure& cause) { return fail(ErrorCode::kBrokerNotAvailable, "{}", cause.message); }

}  // namespace

MetadataWriter::MetadataWriter(const MetadataAccess& metadata)
    : guard_(metadata.store, metadata.catalog.roster()->cluster, metadata.catalog.roster()->cluster_revision),
      catalog_(metadata.catalog),
      is_shared_(metadata.is_shared),
      strand_(metadata.threads) {}

void MetadataWriter::add(Request request) {
  request.is_follow_up = strand_.is_current() && follow_ups_;
  if (request.is_follow_up) return follow_ups_->push_back(std::move(request));
  if (waiting_ >= WorkQueue::kMaxWaiting) return request.done(WorkQueue::too_busy());
  ++waiting_;
  strand_.post([this, request = std::move(request)]() mutable {
    requests_.push_back(std::move(request));
    if (requests_.size() == 1) start();
  });
}

void MetadataWriter::start() { requests_.front().is_from_latest ? catch_up_and_plan() : plan(); }

// A read would not do: the store's revision also counts changes that the catalogue never hears of.
void MetadataWriter::catch_up_and_plan() {
  if (!is_shared_) return plan();
  commit({.writes = {{std::string(schema::kBarrierKey), ""}}}, [this](bool is_committed) {
    if (is_committed) return plan();
    finish(unavailable(metadata_is_behind("it no longer holds the cluster").error()));
  });
}

void MetadataWriter::plan() {
  Request& request = requests_.front();
  if (++request.plans_made > kMaxPlans)
    return finish(fail(ErrorCode::kRequestTimedOut, "the metadata keeps changing; try again"));
  Result<Steps> steps = request.plan ? request.plan() : Steps();
  steps ? commit_from(std::move(*steps), 0) : finish(std::unexpected(steps.error()));
}

void MetadataWriter::commit_from(Steps steps, std::size_t next) {
  if (next == steps.size()) return finish({});
  MetadataTxn step = std::move(steps[next]);
  commit(std::move(step), [this, steps = std::move(steps), next](bool is_committed) mutable {
    is_committed ? commit_from(std::move(steps), next + 1) : catch_up_and_plan();
  });
}

void MetadataWriter::commit(MetadataTxn step, Callback<bool> then) {
  if (const Status current = catalog_.check_history(); !current) return finish(unavailable(current.error()));
  auto on_outcome = [this, then = std::move(then)](const Result<std::optional<Revision>>& revision) mutable {
    if (!revision) return finish(std::unexpected(revision.error()));
    if (!*revision) return then(false);
    catalog_.when_applied(**revision,
                          strand_.bind([this, then = std::move(then)](const Status& applied) mutable {
                            applied ? then(true) : finish(applied);
                          }));
  };
  guard_.commit(std::move(step), strand_.bind(std::move(on_outcome)));
}

void MetadataWriter::finish(const Status& outcome) {
  follow_ups_.emplace();
  requests_.front().done(outcome);
  if (!requests_.front().is_follow_up) --waiting_;
  requests_.pop_front();
  requests_.splice(requests_.begin(), *follow_ups_);
  follow_ups_.reset();
  if (!requests_.empty()) strand_.post([this] { start(); });
}

}  // namespace baton::broker
