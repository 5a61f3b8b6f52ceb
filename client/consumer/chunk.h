#pragma once

#include <baton/record.h>
#include <baton/types.h>

#include <cstddef>
#include <map>
#include <memory>
#include <string>

#include "base/result.h"
#include "proto/record_batch.h"
#include "proto/record_reader.h"

namespace baton::client {

// A place in a partition's log.
struct Position {
  // The next offset to read.
  Offset offset = kNoOffset;
  // Of the batch just before it, if known.
  LeaderEpoch epoch = kNoEpoch;
};

// The first offset that was read from each leader epoch.
using EpochStarts = std::map<LeaderEpoch, Offset>;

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

// One partition's share of one fetch. The I/O thread only wraps the bytes: they are checked, inflated and
// decoded as the application's thread reads them.
class Chunk {
 public:
  // The next fetch starts at `end`. The first of `batches` may begin before the position.
  Chunk(TopicPartition where, std::string batches, Offset end, bool check_crcs);

  // A chunk with the same bytes, of which nothing has been read.
  std::shared_ptr<Chunk> unread_copy() const;

  std::size_t size_bytes() const { return bytes_->batches.size(); }
  Offset end_offset() const { return end_; }

  // Adds records until `output` holds `limit` or none are left, and moves `position` past them and past any
  // gaps. On a failure, `position` is before the damage. `entered` gets the epochs that it moves into.
  Status read(RecordsBuilder& output, std::size_t limit, Position& position, EpochStarts& entered);
  bool is_exhausted() const { return exhausted_; }

 private:
  struct Bytes {
    TopicPartition where;
    std::string batches;
  };
  struct OpenBatch;

  Status open(BatchView batch);
  Status read_open_batch(RecordsBuilder& output, std::size_t limit, Position& position);
  Status finish(Position& position);

  std::shared_ptr<const Bytes> bytes_;
  Offset end_;
  bool check_crcs_;
  BatchSplitter batches_;
  std::shared_ptr<OpenBatch> open_;
  bool exhausted_ = false;
};

}  // namespace baton::client
