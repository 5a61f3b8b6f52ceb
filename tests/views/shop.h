#pragma once

#include <baton/baton.h>

#include <map>
#include <string>
#include <vector>

#include "tests/support/broker_process.h"
#include "tests/support/catch.h"
#include "tests/support/sdk/sdk_support.h"

namespace baton::test::views {

using sdk::read_to_end;
using sdk::refusal;

using OffsetList = std::vector<Offset>;

inline const TopicPartition kEvents{"events", 0};
inline const TopicPartition kOrders{"orders", 0};

// A broker with the topic "events", and its view "orders" of the records whose key is "order".
struct Shop {
  explicit Shop(Settings node = {}, Settings topic = {});

  // Stores one batch in partition 0.
  void add(std::string_view key, int count = 1, std::optional<TimestampMs> time = std::nullopt);
  OffsetList read(const TopicPartition& where, std::optional<Offset> from = std::nullopt) const;

  BrokerProcess broker;
  Admin admin;
  Producer producer;
};

OffsetList offsets_of(const std::vector<Record>& records);

}  // namespace baton::test::views
