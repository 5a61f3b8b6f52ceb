#pragma once

#include <baton/record.h>

#include <cstddef>
#include <memory>
#include <vector>

#include "proto/record_reader.h"

namespace baton::client {

// Gathers the result of one poll.
class RecordsBuilder {
 public:
  std::size_t size() const { return result_.records_.size(); }

  // Says where the next records come from, and at most how many there will be.
  void begin_batch(std::shared_ptr<const RecordOrigin> origin, std::size_t count);

  void add(const RecordView& record) {
    result_.records_.push_back(Record({.origin = result_.origins_.back().get(),
                                       .offset = record.offset,
                                       .timestamp = record.timestamp,
                                       .key = record.key.value_or(std::string_view()),
                                       .value = record.value.value_or(std::string_view()),
                                       .encoded_headers = record.headers.encoded()}));
  }

  // Takes back all but the first `count` records.
  void truncate(std::size_t count);

  const Record& operator[](std::size_t index) const { return result_.records_[index]; }

  // Sorts the records by partition. They report to `progress`, unless it is null.
  Records finish(std::shared_ptr<PollProgress> progress) &&;

 private:
  Records result_;
};

}  // namespace baton::client
