#include "tests/transactions/wire_producer.h"

#include <set>
#include <utility>

#include "proto/transaction_marker.h"

namespace baton::test::transacting {
namespace {

constexpr std::int8_t kTransactionKey = 1;
constexpr std::int8_t kReadCommitted = 1;
constexpr kafka::Version kLastFetchByName = 12;

}  // namespace

WireProducer::WireProducer(const BrokerProcess& broker, Protocol version, std::string transactional_id)
    : node(broker), protocol(version), id(std::move(transactional_id)) {
  reconnect();
}

void WireProducer::reconnect() {
  door.emplace(node);
  REQUIRE(eventually([&] {
    door->call(kafka::FindCoordinatorRequest{.key_type = kTransactionKey, .coordinator_keys = {id}});
    return !is_retriable(describe().error_code);
  }));
}

kafka::DescribedTransaction WireProducer::describe() {
  return door->call(kafka::DescribeTransactionsRequest{{id}}).transaction_states.at(0);
}

ErrorCode WireProducer::init(Millis timeout, bool keeps_identity) {
  kafka::InitProducerIdRequest request{id, static_cast<std::int32_t>(timeout.count())};
  if (keeps_identity) std::tie(request.producer_id, request.producer_epoch) = std::tie(producer_id, epoch);
  const auto response = door->call(request);
  if (response.error_code != ErrorCode::kNone) return response.error_code;
  std::tie(producer_id, epoch) = std::tie(response.producer_id, response.producer_epoch);
  sequences.clear();
  return ErrorCode::kNone;
}

ErrorCode WireProducer::add(PartitionIndex partition) {
  if (protocol == Protocol::kSecond) return ErrorCode::kNone;
  return door->call(kafka::AddPartitionsToTxnRequest{id, producer_id, epoch, {{"orders", {partition}}}})
      .results_by_topic_v3_and_below.at(0)
      .results_by_partition.at(0)
      .partition_error_code;
}

ErrorCode WireProducer::add_group() {
  if (protocol == Protocol::kSecond) return ErrorCode::kNone;
  return door->call(kafka::AddOffsetsToTxnRequest{id, producer_id, epoch, "billing"}).error_code;
}

std::string WireProducer::next_batch(std::string_view value, PartitionIndex partition) const {
  const std::int32_t sequence = sequences.contains(partition) ? sequences.at(partition) : 0;
  return batch_of_records({{wall_now(), value.substr(0, 1), value}}, Compression::kNone,
                          {producer_id, epoch, sequence, /*is_transactional=*/true});
}

ErrorCode WireProducer::send(std::string_view batch, PartitionIndex partition) {
  kafka::ProduceRequest request = producing(partition, batch);
  request.transactional_id = id;
  return outcome_of(door->call(request, protocol == Protocol::kFirst ? 10 : 12)).error_code;
}

void WireProducer::write(std::string_view value, PartitionIndex partition) {
  REQUIRE(add(partition) == ErrorCode::kNone);
  REQUIRE(send(next_batch(value, partition), partition) == ErrorCode::kNone);
  ++sequences[partition];
}

ErrorCode WireProducer::commit_offset(Offset offset, const std::string& member, std::int32_t generation) {
  const kafka::TxnOffsetCommitRequest request{
      id, "billing", producer_id, epoch, generation, member, std::nullopt, {{"orders", {{0, offset}}}}};
  return door->call(request, protocol == Protocol::kFirst ? 3 : 5).topics.at(0).partitions.at(0).error_code;
}

kafka::EndTxnRequest WireProducer::ending(bool is_commit) const {
  return {id, producer_id, epoch, is_commit};
}

ErrorCode WireProducer::end(bool is_commit) {
  const kafka::EndTxnResponse response = door->call(ending(is_commit), end_version());
  if (response.error_code == ErrorCode::kNone && protocol == Protocol::kSecond) {
    std::tie(producer_id, epoch) = std::tie(response.producer_id, response.producer_epoch);
    sequences.clear();
  }
  return response.error_code;
}

void WireProducer::transact(std::string_view value, bool is_commit) {
  write(value);
  REQUIRE(end(is_commit) == ErrorCode::kNone);
}

kafka::FetchablePartitionResponse fetch_committed(Door& door, Offset offset, PartitionIndex partition,
                                                  const std::string& topic) {
  kafka::FetchRequest request{.topics = {{.topic = topic, .partitions = {at(partition, offset)}}}};
  request.isolation_level = kReadCommitted;
  return door.call(request, kLastFetchByName).responses.at(0).partitions.at(0);
}

Values read_committed(const BrokerProcess& node, PartitionIndex partition, Offset offset,
                      const std::string& topic) {
  Door door(node);
  Values values;
  while (true) {
    const kafka::FetchablePartitionResponse fetched = fetch_committed(door, offset, partition, topic);
    REQUIRE(fetched.error_code == ErrorCode::kNone);
    if (fetched.records.bytes.empty()) return values;
    std::vector<kafka::AbortedTransaction> ahead =
        fetched.aborted_transactions.value_or(std::vector<kafka::AbortedTransaction>());
    std::set<ProducerId> aborting;
    BatchSplitter batches(fetched.records.bytes);
    while (const std::optional<BatchView> batch = batches.next()) {
      offset = batch->next_offset();
      std::erase_if(ahead, [&](const kafka::AbortedTransaction& each) {
        if (each.first_offset < offset) aborting.insert(each.producer_id);
        return each.first_offset < offset;
      });
      if (const auto marker = read_marker(*batch); marker && !marker->is_commit)
        aborting.erase(marker->producer_id);
      if (batch->is_control() || (batch->is_transactional() && aborting.contains(batch->producer_id())))
        continue;
      std::ranges::move(values_in(batch->bytes()), std::back_inserter(values));
    }
  }
}

Result<Offset> stable_offset(const BrokerProcess& node) {
  kafka::OffsetFetchRequest request = fetching_commit();
  request.require_stable = true;
  const kafka::OffsetFetchResponse response = Door(node).call(request);
  BATON_ASSIGN(const Offset offset, outcome_of(response));
  const ErrorCode code = response.groups.at(0).topics.at(0).partitions.at(0).error_code;
  if (code != ErrorCode::kNone) return fail(code, "the offset was refused");
  return offset;
}

}  // namespace baton::test::transacting
