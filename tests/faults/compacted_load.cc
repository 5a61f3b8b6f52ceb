#include "tests/faults/compacted_load.h"

#include <fmt/format.h>

#include "proto/record_batch.h"
#include "proto/record_reader.h"
#include "tests/faults/inspector.h"
#include "tests/support/catch.h"
#include "tests/support/eventually.h"

namespace baton::test {

CompactedLoad::CompactedLoad(TestCluster& cluster) : cluster_(cluster) {
  Admin({.brokers = cluster.addresses()})
      .create_topic({.name = kName,
                     .partitions = 1,
                     .configs = {{"cleanup.policy", "compact"},
                                 {"segment.bytes", "2048"},
                                 {"min.compaction.lag.ms", "0"},
                                 {"min.cleanable.dirty.ratio", "0.1"}}});
  writer_ = std::jthread(
      [this, brokers = cluster.addresses()](const std::stop_token& stop) { write(stop, brokers); });
}

void CompactedLoad::write(const std::stop_token& stop, const std::vector<std::string>& brokers) try {
  Producer producer({.brokers = brokers, .log = [](LogLevel, std::string_view) {}});
  for (int number = 0; !stop.stop_requested(); ++number) {
    // Every tenth key is written only once, and must outlast every compaction.
    const std::string key = number % 10 == 0 ? fmt::format("once-{}", number) : std::to_string(number % 7);
    producer.send({.topic = kName, .key = key, .value = std::to_string(number)}).get();
    latest_[key] = std::to_string(number);
    std::this_thread::sleep_for(Millis(20));
  }
} catch (const Error& error) {
  failure_ = error.what();
}

void CompactedLoad::conclude() {
  writer_ = {};
  CHECK(failure_.empty());
  for (NodeId id = 1; id <= cluster_.size(); ++id) {
    std::map<std::string, std::string> stored;
    bool has_gap = false;
    std::ignore = eventually([&] {
      stored.clear();
      const std::string bytes = read_logs(cluster_.node(id).data_dir(), kName)[{kName, 0}];
      BatchSplitter batches(bytes);
      Offset next = 0;
      while (const auto batch = batches.next()) {
        has_gap = batch->base_offset() > std::exchange(next, batch->next_offset()) || has_gap;
        RecordReader records = ok(RecordReader::open(*batch));
        while (const RecordView* record = records.next()) stored[std::string(*record->key)] = *record->value;
      }
      return has_gap && stored == latest_;
    });
    CAPTURE(id, failure_);
    CHECK(has_gap);
    CHECK(stored == latest_);
  }
}

}  // namespace baton::test
