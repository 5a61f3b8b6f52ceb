#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <string>

#include "client/producer/accumulator.h"
#include "proto/record_batch.h"

namespace baton::client {

// The batches of one partition from their first sending until they are settled, in order. It decides what to
// send, retry, renumber or split, and does no I/O.
//
// A broker stores an idempotent producer's batches only in sequence, and recognises the last five. So a batch
// whose fate is unknown is resent unchanged. If the oldest batch is out of sequence, it is certainly not
// stored, nor is any after it: the one before it failed, or the broker has forgotten the producer. Then all
// are numbered again from 0 in a new epoch, which also fences stragglers from the old one. In a
// transaction the epoch is not the window's to choose, so there the batch fails.
class Window {
 public:
  using BatchId = std::uint64_t;

  struct Settings {
    // How many batches may be unanswered at once.
    int size = 1;
    bool idempotent = false;
    Compression compression = Compression::kNone;
    bool transactional = false;
  };

  struct Sending {
    BatchId id;
    // The window's own copy, to be left as it was found.
    std::string& bytes;
  };

  // What the sender should do after an answer.
  struct Advice {
    // Back off, and refresh the metadata.
    bool pause = false;
    // The size, before compression, of a batch that was split for being too large.
    std::size_t refused_bytes = 0;
  };

  // `finished` receives each outcome once all its records are settled, in the order of add().
  Window(Settings settings, std::function<void(OutcomePtr)> finished)
      : settings_(settings), finished_(std::move(finished)) {}

  // An idempotent window can send nothing until it has an id. It needs another after 32,767 epochs.
  bool needs_producer_id() const { return settings_.idempotent && !has_stamp_; }
  // The id that it has or has used up.
  ProducerId producer_id() const { return next_stamp_.id; }
  std::int16_t producer_epoch() const { return next_stamp_.epoch; }
  void set_producer_id(ProducerId id, std::int16_t epoch);

  bool can_add() const;
  // Compresses and numbers the batch. send_next() then returns it.
  void add(OpenBatch batch);
  bool can_send() const;
  Sending send_next();

  // Every send_next() must get one of these, in order. A batch that has since been given up is ignored.
  Advice on_answer(BatchId id, Result<Placement> answer);
  // Nothing is known about the batch, which is sent again.
  void on_no_answer(BatchId id);

  int in_flight() const { return in_flight_; }
  // When the oldest batch was begun.
  std::optional<Instant> oldest() const;
  // Fails every unsettled batch that was begun at or before `begun`.
  void give_up(Instant begun, const Failure& why);

 private:
  struct Batch {
    BatchId id;
    std::string bytes;
    OutcomePtr outcome;
    Instant begun;
    // False for all but the last part of a batch that was split.
    bool ends_outcome = true;
    bool in_flight = false;
    std::optional<Result<Placement>> result{};
  };
  using Batches = std::list<Batch>;

  int open_size() const { return troubled_ ? 1 : settings_.size; }
  bool is_blocked() const;
  // The position of the batch to send, if there is one.
  std::optional<int> next_unsent() const;
  Batches::iterator land(BatchId id);
  Advice on_refusal(Batches::iterator batch, Failure why);
  // The batch's size before compression, or nothing if splitting it cannot save a record.
  std::optional<std::size_t> split(Batches::iterator batch, ErrorCode why);
  ProducerStamp take_stamp(std::int32_t record_count);
  void renumber_if_due();
  void renumber();
  void retire_settled();

  Settings settings_;
  std::function<void(OutcomePtr)> finished_;
  Batches batches_;
  BatchId next_id_ = 0;
  int in_flight_ = 0;
  // After a failure, batches go one at a time until one succeeds.
  bool troubled_ = false;

  ProducerStamp next_stamp_;
  bool has_stamp_ = false;
  bool needs_new_epoch_ = false;
};

}  // namespace baton::client
