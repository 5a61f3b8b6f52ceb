#include "tests/interop/site.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <utility>

#include "proto/compression.h"
#include "proto/partitioner.h"
#include "proto/record_batch.h"
#include "tests/support/catch.h"
#include "tests/support/sdk/counting.h"

namespace baton::test::interop {
namespace {

// Bounds what is written while a member starts or a rebalance is stuck.
constexpr std::size_t kMaxWrites = 400;

std::vector<TopicPartition> all_partitions() {
  std::vector<TopicPartition> partitions;
  partitions.reserve(kPartitionCount);
  for (PartitionIndex index = 0; index < kPartitionCount; ++index) partitions.push_back({kTopic, index});
  return partitions;
}

std::multiset<std::string> read_by(Members members) {
  std::multiset<std::string> read;
  for (const Member* member : members) {
    for (std::string& record : member->records()) read.insert(std::move(record));
  }
  return read;
}

std::multiset<Partitions> shares_of(Members members) {
  std::multiset<Partitions> shares;
  for (const Member* member : members) shares.insert(member->owned());
  return shares;
}

std::multiset<Partitions> shares_in(const ConsumerGroupDescription& group) {
  std::multiset<Partitions> shares;
  for (const MemberDescription& member : group.members) {
    Partitions share;
    for (const TopicPartition& each : member.assignment) share.insert(each.partition);
    shares.insert(share);
  }
  return shares;
}

template <typename Left, typename Right>
std::vector<std::string> difference(const Left& left, const Right& right) {
  std::vector<std::string> only_left;
  std::ranges::set_difference(left, right, std::back_inserter(only_left));
  return only_left;
}

bool is_segment(const std::filesystem::path& file) {
  constexpr std::size_t kOffsetDigits = 20;
  return file.extension() == ".log" && file.stem().string().size() == kOffsetDigits;
}

}  // namespace

std::string compressible_value(std::size_t number) { return fmt::format("{:.>200}", number); }

Site::Site(const std::vector<Compression>& codecs, Kind kind)
    : lanes_(kind == Kind::kView ? 2 : 1),
      source_(kind == Kind::kView ? "events" : kTopic),
      broker_({.settings = {{"view.fetch.scan.bytes", std::to_string(kScanBytes)}}}),
      admin_({.brokers = {broker_.address()}}) {
  admin_.create_topic({.name = source_, .partitions = kPartitionCount / lanes_, .replicas = 1});
  if (kind == Kind::kView) admin_.create_view(kTopic, {source_, {"header.codec=*"}, lanes_});
  for (const Compression codec : codecs) {
    writers_.push_back({codec, Producer({.brokers = {broker_.address()}, .compression = codec})});
  }
}

std::string Site::address_for(const Driver& driver) const {
  return driver.client == "sdk" ? broker_.address() : broker_.kafka_address();
}

Member Site::join(const Driver& driver, const std::string& assignor, const std::string& client_id) const {
  return Member(driver.with({"consume", address_for(driver), kTopic, kGroup, assignor, client_id}));
}

void Site::write(int count) {
  Writer& writer = writers_[writes_++ % writers_.size()];
  const std::string_view codec = compression_name(writer.codec);
  std::vector<SendFuture> sent;
  const std::size_t first = written_.size();
  for (int index = 0; index < count * kPartitionCount; ++index) {
    const std::size_t number = first + sent.size();
    sent.push_back(writer.producer.send({.topic = source_,
                                         .key = std::to_string(number),
                                         .value = compressible_value(number),
                                         .headers = {{.name = "codec", .value = codec}},
                                         .partition = index % (kPartitionCount / lanes_)}));
  }
  for (const SendFuture& future : sent) {
    const RecordMetadata stored = future.get();
    const std::size_t number = written_.size();
    const PartitionIndex partition =
        (stored.partition * lanes_) + lane_of(std::to_string(number), stored.offset, lanes_);
    written_.insert(fmt::format("{} {} {} {} codec={}", partition, stored.offset, number,
                                compressible_value(number), codec));
  }
}

std::int64_t Site::write_unmatched(int count) {
  Producer producer({.brokers = {broker_.address()}, .batch_bytes = kScanBytes / 2});
  for (int index = 0; index < count; ++index)
    producer.send({.topic = source_, .value = "unwanted", .partition = 0});
  producer.close();
  return producer.metrics().bytes_sent_total;
}

ConsumerGroupDescription Site::write_until_shared_by(Members members) {
  const auto is_fair = [&](const Partitions& share) {
    return share.size() * members.size() == kPartitionCount;
  };
  std::multiset<Partitions> shares;
  ConsumerGroupDescription group;
  const bool settled = eventually([&] {
    if (writes_ < kMaxWrites) write(1);
    shares = shares_of(members);
    if (!std::ranges::all_of(shares, is_fair)) return false;
    group = admin_.describe_consumer_group(kGroup);
    return group.state == GroupState::kStable && shares_in(group) == shares;
  });
  CAPTURE(shares, shares_in(group));
  REQUIRE(settled);
  Partitions covered;
  for (const Partitions& share : shares) covered.insert(share.begin(), share.end());
  REQUIRE(covered.size() == kPartitionCount);
  return group;
}

void Site::expect_read_once_by(Members members) const {
  const std::vector<std::string> repeated_or_wrong = expect_read_by(members);
  CAPTURE(repeated_or_wrong);
  REQUIRE(repeated_or_wrong.empty());
}

std::vector<std::string> Site::expect_read_by(Members members) const {
  std::multiset<std::string> read;
  const bool complete = eventually([&] {
    read = read_by(members);
    return std::ranges::includes(read, written_);
  });
  const std::vector<std::string> missing = difference(written_, read);
  CAPTURE(missing);
  REQUIRE(complete);
  return difference(read, written_);
}

void Site::expect_finished_by(Members members) {
  expect_read_once_by(members);
  written_.clear();
  const auto committed = admin_.list_consumer_group_offsets(kGroup);
  REQUIRE(committed.size() == kPartitionCount);
  for (const auto& [where, end] : end_offsets()) {
    REQUIRE(committed.at(where).offset <= end);
    REQUIRE(exact_count(admin_, where, committed.at(where).offset) == 0);
  }
}

std::multiset<std::string> Site::stored_records() const {
  Offset total = 0;
  for (const auto& [where, end] : end_offsets()) total += end;
  Consumer consumer({.brokers = {broker_.address()}});
  consumer.assign(all_partitions());
  std::multiset<std::string> stored;
  REQUIRE(eventually([&] {
    for (const Record& record : consumer.poll(std::chrono::milliseconds(100))) {
      std::string line = fmt::format("{} {}", record.key(), record.value());
      for (const auto& [name, value] : record.headers())
        line += fmt::format(" {}={}", name, value.value_or(""));
      stored.insert(line);
    }
    return std::ssize(stored) >= total;
  }));
  return stored;
}

std::set<Compression> Site::stored_codecs() const {
  std::set<Compression> codecs;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(broker_.data_dir())) {
    if (!is_segment(entry.path())) continue;
    std::ifstream file(entry.path(), std::ios::binary);
    const std::string bytes(std::istreambuf_iterator<char>(file), {});
    BatchSplitter batches(bytes);
    while (const auto batch = batches.next()) codecs.insert(batch->compression());
    ok(batches.status());
  }
  return codecs;
}

std::map<TopicPartition, Offset> Site::end_offsets() const {
  return Consumer({.brokers = {broker_.address()}}).end_offsets(all_partitions());
}

}  // namespace baton::test::interop
