#pragma once

#include <span>

#include "broker/queues/queue_context.h"
#include "broker/queues/requests.h"

namespace baton::broker {

// Where the records of one partition's jobs come from, and where those of failed jobs go. Cheap to copy. No
// call blocks, and callbacks run on any thread.
struct JobRecords {
  struct WrittenLetters {
    std::vector<Offset> missing;  // These jobs have no record, and so no letter.
    std::optional<coordinator::DeadLetterSpan> letters{};
  };

  struct ReadLetters {
    std::vector<std::pair<Offset, queue_topic::Redriven>> jobs{};
    Offset next = 0;
  };

  TopicPartition where() const { return {topic->name, source.index}; }

  // `offsets` are sorted. A redriven job comes alone, with its `letter`.
  void read(std::vector<Offset> offsets, const std::optional<coordinator::DeadLetterSpan>& letter,
            Callback<Result<PickedJobs>> done) const;
  void write_letters(std::vector<coordinator::FailedJob> jobs, Callback<Result<WrittenLetters>> done) const;
  // Finds this partition's jobs among the first of `letters`.
  void read_letters(const coordinator::DeadLetterSpan& letters, Callback<Result<ReadLetters>> done) const;

  const QueueContext* context = nullptr;
  GroupPtr queue;
  TopicPtr topic;
  JobSource source;
};

}  // namespace baton::broker
