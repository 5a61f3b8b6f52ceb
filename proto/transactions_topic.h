#pragma once

#include <baton/transaction_state.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "proto/offsets_topic.h"
#include "proto/transaction_marker.h"

// The records of __transaction_state, in Kafka's layout. docs/storage-format.md describes it.
namespace baton::transactions_topic {

// What a transactional producer puts into its batches and requests.
struct ProducerIdentity {
  ProducerId id = kNoProducer;
  std::int16_t epoch = -1;

  friend bool operator==(const ProducerIdentity&, const ProducerIdentity&) = default;
};

struct StoredTransaction {
  // Once the outcome is decided, that of the markers.
  ProducerIdentity producer;
  Millis timeout{};
  TransactionState state = TransactionState::kEmpty;
  std::set<TopicPartition> partitions{};
  TimestampMs update_time = kNoTimestamp;
  TimestampMs start_time = kNoTimestamp;
  TransactionNumber number = kNoTransaction;
  // What the same producer was called before its epoch last rose, if it may not have heard of that.
  ProducerIdentity previous{};
  // The id that it goes on with once the markers are written, if its epochs are used up.
  ProducerId next_producer_id = kNoProducer;
  // Of each topic in `partitions`, by name.
  std::map<std::string, TopicId> topic_ids{};

  friend bool operator==(const StoredTransaction&, const StoredTransaction&) = default;
};

// Without a value it deletes the id.
struct Record {
  std::string transactional_id;
  std::optional<StoredTransaction> value;

  friend bool operator==(const Record&, const Record&) = default;
};

// The id must be shorter than 32 KiB.
offsets_topic::EncodedRecord encode(const Record& record);

// Fails with kUnsupportedVersion for an unknown key or value version, and otherwise with kCorruptMessage.
Result<Record> decode(std::string_view key, std::optional<std::string_view> value);

// One printable line for people, such as "transaction id=billing-1 state=Ongoing ...".
std::string to_string(const Record& record);

}  // namespace baton::transactions_topic
