#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <string>
#include <string_view>

#include "base/ids.h"
#include "base/result.h"
#include "proto/bytes.h"
#include "proto/compression.h"
#include "proto/record_batch.h"

namespace baton {

// Reads a key, a value or a header's value.
// Assigning a whole optional sends it through the stack, where the processor stalls on reading it back.
inline void read_nullable(ByteReader& fields, NullableBytes& field) {
  const std::int32_t length = fields.varint();
  if (length == -1) {
    field.reset();
  } else {
    field.emplace(fields.raw(static_cast<std::size_t>(length)));
  }
}

struct HeaderView {
  std::string_view name;
  NullableBytes value;

  friend bool operator==(const HeaderView&, const HeaderView&) = default;
};

// A record's headers, decoded as they are iterated: `for (const HeaderView& header : record.headers)`.
class RecordHeaders {
 public:
  class Iterator {
   public:
    using value_type = HeaderView;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    explicit Iterator(std::string_view encoded) : input_(encoded) { ++*this; }

    const HeaderView& operator*() const { return current_; }
    const HeaderView* operator->() const { return &current_; }
    Iterator& operator++() {
      current_.name = input_.raw(static_cast<std::size_t>(input_.varint()));
      read_nullable(input_, current_.value);
      return *this;
    }
    void operator++(int) { ++*this; }
    // Reading past the last header fails the reader.
    bool operator==(std::default_sentinel_t /*end*/) const { return !input_.ok(); }

   private:
    ByteReader input_;
    HeaderView current_;
  };

  RecordHeaders() = default;
  RecordHeaders(std::size_t count, std::string_view encoded) : count_(count), encoded_(encoded) {}

  std::size_t size() const { return count_; }
  bool empty() const { return count_ == 0; }
  Iterator begin() const { return Iterator(encoded_); }
  static std::default_sentinel_t end() { return {}; }

  // The headers as stored, without their count.
  std::string_view encoded() const { return encoded_; }

 private:
  std::size_t count_ = 0;
  std::string_view encoded_;
};

// One record. Its views are valid while both the batch's bytes and the RecordReader exist.
struct RecordView {
  Offset offset = kNoOffset;
  // The broker's time if the batch has LogAppendTime, otherwise the producer's.
  TimestampMs timestamp = kNoTimestamp;
  NullableBytes key;
  NullableBytes value;
  RecordHeaders headers;
};

// Reads a batch's records in order, checking their structure, without copying or allocating for each.
// It owns the inflated records of a compressed batch. Moving it leaves every view valid.
//
//   BATON_ASSIGN(auto records, RecordReader::open(batch));
//   while (const RecordView* record = records.next()) use(*record);
//   BATON_TRY(records.status());
class RecordReader {
 public:
  // Fails as decompress() does. Does not verify the checksum.
  static Result<RecordReader> open(BatchView batch, std::size_t max_inflated_bytes = kMaxInflatedBytes,
                                   GzipMembers members = GzipMembers::kAny);

  // Null after the last record, or at a malformed one. The next call overwrites the RecordView: copy it
  // to keep it.
  const RecordView* next();

  // Once next() has returned null: kInvalidRecord unless the batch held exactly the records that it
  // announced.
  Status status() const;

  // Goes back to before the first record.
  void rewind();

  // All the records as stored, but not compressed.
  std::string_view encoded() const { return encoded_; }

 private:
  RecordReader(BatchView batch, std::unique_ptr<const std::string> inflated);

  BatchView batch_;
  std::unique_ptr<const std::string> inflated_;
  std::string_view encoded_;
  ByteReader input_;
  std::int32_t records_read_ = 0;
  std::int32_t previous_offset_delta_ = -1;
  // Why the record after those read is malformed.
  const char* defect_ = nullptr;
  RecordView current_;
};

}  // namespace baton
