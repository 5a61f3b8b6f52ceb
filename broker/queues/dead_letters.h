#pragma once

#include <string>

#include "broker/peers/peers.h"
#include "broker/reading/source_table.h"
#include "broker/sessions/produce_session.h"
#include "broker/topics/topic_admin.h"
#include "coordinator/queues/jobs.h"

namespace baton::broker {

// Fails with kInvalidConfig if the queue could not or may not keep its dead letters where its settings say.
Status check_dead_letter_topic(const GroupInfo& queue, const Catalog& catalog, const NodeSettings& settings);

// Writes and reads dead letters, wherever their partitions are led. Thread-safe, and no call blocks.
class DeadLetters {
 public:
  // Each must outlive it.
  struct Dependencies {
    const NodeSettings& settings;
    const Catalog& catalog;
    TopicAdmin& topics;
    Peers& peers;
    SourceTable& sources;
    ProduceSession::Dependencies produce;
    Scheduler& threads;
  };

  struct Read {
    std::string batches{};  // They may begin before the span, and end after it.
    Offset next = 0;        // It passes letters that have been deleted.
  };

  explicit DeadLetters(const Dependencies& dependencies);

  // Stores the letters of one partition of `source`, after creating the default topic if that is missing.
  void write(GroupPtr queue, const TopicInfo& source, PartitionIndex partition, std::string batch,
             Callback<Result<coordinator::DeadLetterSpan>> done);
  // Reads from the start of `letters`.
  void read(const coordinator::DeadLetterSpan& letters, Callback<Result<Read>> done) const;

 private:
  void append(const TopicPartition& where, std::string batch, Callback<Result<Offset>> done);
  Result<Read> read_here(const PartitionRef& partition, Offset from) const;

  const Dependencies dependencies_;
  Strand strand_;
};

}  // namespace baton::broker
