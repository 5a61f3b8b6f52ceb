#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "proto/batch_builder.h"

// A dead letter is a copy of a job's record, followed by Kafka's `__dlq.errors.` headers.
namespace baton {

// Which job has failed, and why.
struct DeadLetterLabel {
  std::string_view queue;
  std::string_view topic;
  PartitionIndex partition = 0;
  std::int32_t deliveries = 0;
  std::string_view reason{};
};

// Unless it `copies_record`, the letter has only the headers that say where the record is.
void append_dead_letter(BatchBuilder& batch, const RecordView& job, const DeadLetterLabel& label,
                        bool copies_record, TimestampMs now);

struct OpenedDeadLetter {
  DeadLetterLabel label;  // Without the deliveries and the reason.
  RecordView job;         // As it was, at its own offset.
};

// It borrows from `letter`. Nothing for any other record, or for a letter without a copy.
std::optional<OpenedDeadLetter> open_dead_letter(const RecordView& letter);

// "dlq." and the queue's name. If that is no legal name, it is escaped, and a hash keeps it unique.
std::string default_dead_letter_topic(std::string_view queue);

}  // namespace baton
