#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <optional>
#include <vector>

#include "base/server/strand.h"
#include "broker/metadata/catalog.h"
#include "broker/metadata/cluster_guard.h"

namespace baton::broker {

// What it takes to read and change the metadata. The references must outlive whatever is given them.
struct MetadataAccess {
  MetadataStore& store;
  const Catalog& catalog;
  Scheduler& threads;
  bool is_shared = false;  // Other nodes write to the store too.
};

// Changes the metadata, racing other writers by compare-and-swap. Each part of the control plane has one of
// its own.
//
// Thread-safe, and no call blocks. Requests are served one at a time, and their plans and callbacks run on
// the writer's strand. Those that a callback makes go ahead of the others, so a job of several requests is
// not interleaved with another.
// Of the others, as many may wait as in a WorkQueue; further ones fail at once, off the strand.
class MetadataWriter {
 public:
  using Steps = std::vector<MetadataTxn>;
  // Decides on a change from what the catalogue shows. Each step's guards cover what it relies on.
  using Plan = std::function<Result<Steps>()>;

  explicit MetadataWriter(const MetadataAccess& metadata);

  // Commits the plan's steps in order, and plans again whenever another writer was quicker. A success means
  // that this node's catalogue shows the change. After a failure the step under way may still take effect.
  void update(Plan plan, Callback<Status> done) { add({std::move(plan), std::move(done)}); }
  // For a client's request, which may rely on a change that was made through another node a moment ago.
  void update_from_latest(Plan plan, Callback<Status> done) { add({std::move(plan), std::move(done), true}); }
  // Calls back once the catalogue shows every change that was made before the call.
  void catch_up(Callback<Status> done) { update_from_latest(nullptr, std::move(done)); }
  // Calls back in its turn, and changes nothing.
  void take_turn(Callback<Status> done) { update(nullptr, std::move(done)); }

  Strand& strand() { return strand_; }

 private:
  struct Request {
    Plan plan;
    Callback<Status> done;
    bool is_from_latest = false;
    bool is_follow_up = false;
    int plans_made = 0;
  };

  void add(Request request);
  // These serve the first request.
  void start();
  void catch_up_and_plan();
  void plan();
  void commit_from(Steps steps, std::size_t next);
  // Calls `then` with whether the guards held, or else finishes with the failure.
  void commit(MetadataTxn step, Callback<bool> then);
  void finish(const Status& outcome);

  const ClusterGuard guard_;
  const Catalog& catalog_;
  const bool is_shared_;
  std::atomic<int> waiting_ = 0;
  std::list<Request> requests_;
  std::optional<std::list<Request>> follow_ups_;  // While a callback runs.
  Strand strand_;
};

// A callback for the writer. It passes a failure on to `done`, and otherwise what `answer` gives.
template <typename T, typename Answer>
Callback<Status> answer_with(Callback<Result<T>> done, Answer answer) {
  return [done = std::move(done), answer = std::move(answer)](const Status& outcome) mutable {
    done(outcome ? Result<T>(answer()) : std::unexpected(outcome.error()));
  };
}

}  // namespace baton::broker
