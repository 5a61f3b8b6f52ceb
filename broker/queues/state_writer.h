#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "base/server/failure_log.h"
#include "base/server/strand.h"
#include "broker/queues/state_keeper.h"

namespace baton::broker {

// Loads and stores the state of one queue's partitions on this node. One request is under way at a time, and
// is repeated until it is answered, so whatever changes meanwhile shares the next one's sync.
//
// Use it only on its strand, where its callbacks run too. Destroying it drops them.
class StateWriter : public std::enable_shared_from_this<StateWriter> {
 public:
  struct Change {
    coordinator::StateWrite write;
    Callback<Status> done;
  };

  // The references must outlive it. `on_caught_up` is called when it stops being backed up.
  StateWriter(std::string queue, QueueStateKeeper& keeper, Strand& strand,
              std::function<void()> on_caught_up);

  void open(const coordinator::StateOpening& opening, Callback<Result<coordinator::StateWrite>> done);
  // `take` is called when the next request is made.
  void write_soon(std::move_only_function<std::optional<Change>()> take);

  // Whether a request has been under way for so long that a job which was locked now might not be delivered.
  bool is_backed_up() const;
  // Why, if that is known.
  const std::string& problem() const { return problem_; }

 private:
  void send_soon();
  void begin_request();
  void send();
  void finish(Result<coordinator::StateReply> reply);

  const std::string queue_;
  QueueStateKeeper& keeper_;
  Strand& strand_;
  const std::function<void()> on_caught_up_;

  std::deque<std::pair<coordinator::StateOpening, Callback<Result<coordinator::StateWrite>>>> openings_;
  std::deque<std::move_only_function<std::optional<Change>()>> changes_;
  bool is_due_ = false;

  // Of the request that is under way.
  std::shared_ptr<const coordinator::StateRequest> request_;
  std::vector<Callback<Result<coordinator::StateWrite>>> on_opened_;
  std::vector<Callback<Status>> on_written_;
  Instant began_{};
  std::string problem_;
  FailureLog failures_;
};

}  // namespace baton::broker
