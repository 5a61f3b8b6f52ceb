#pragma once

#include <baton/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"

// The little that a workload needs from a client library, so that different ones do exactly the same work.
// Each object is for one thread and one topic, is connected when it is made, and fails by throwing.
namespace baton::load {

class Writer {
 public:
  virtual ~Writer() = default;

  // Copies the record. Waits only while the client's buffer is full.
  virtual void send(std::optional<std::string_view> key, std::string_view value) = 0;
  // Waits until every record is acknowledged, and throws if one was refused.
  virtual void flush() = 0;
  // Throws if one has been refused so far.
  virtual void check() = 0;
};

// Reads every partition, without a group.
class Reader {
 public:
  using Sink = std::function<void(PartitionIndex partition, Offset offset, std::string_view value)>;

  virtual ~Reader() = default;

  // The end offset of each partition that had something to read when the reader was made.
  virtual std::map<PartitionIndex, Offset> ends() const = 0;
  // Passes on the next records, waiting at most `timeout` for the first.
  virtual void poll(Millis timeout, const Sink& sink) = 0;
  // Whether nothing is left below `end`, if the client can tell. Compaction may have removed the last
  // records.
  virtual bool has_passed(PartitionIndex /*partition*/, Offset /*end*/) { return false; }
};

// A group's offset in the first partition.
class Committer {
 public:
  virtual ~Committer() = default;

  // Waits for the answer.
  virtual void commit(Offset offset) = 0;
  // Asks the broker.
  virtual Offset committed() = 0;
};

enum class From : std::uint8_t {
  kStart,
  kEnd,  // As it is when the reader is made.
};

class Clients {
 public:
  virtual ~Clients() = default;

  virtual std::unique_ptr<Writer> writer() = 0;
  virtual std::unique_ptr<Reader> reader(From from) = 0;
  virtual std::unique_ptr<Committer> committer(const std::string& group) = 0;
};

}  // namespace baton::load
