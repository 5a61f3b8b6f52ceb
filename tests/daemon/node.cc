#include "tests/daemon/node.h"

namespace baton::test {
namespace {

template <typename WithError>
WithError without_error(WithError message) {
  if (message.has_error()) FAIL(message.error().name() << ": " << message.error().message());
  return message;
}

std::string fields_of(const TopicPartition& where) {
  return fmt::format("topic: '{}' partition: {}", where.topic, where.partition);
}

}  // namespace

v1::ProduceRequest batch_request(const TopicPartition& where, std::string batch) {
  v1::ProduceRequest request;
  v1::ProducedBatch& added = *request.add_batches();
  added.set_topic(where.topic);
  added.set_partition(where.partition);
  added.set_batch(std::move(batch));
  return request;
}

Values values_of(const v1::FetchedPartition& partition) {
  Values values;
  for (const v1::Record& record : partition.records()) values.push_back(record.value());
  return values;
}

Node::Node(BrokerOptions options, int max_response_bytes)
    : process_(std::move(options)), max_response_bytes_(max_response_bytes) {
  api_.emplace(process_.address(), max_response_bytes_);
}

void Node::crash_and_restart() {
  process_.kill();
  process_.start();
  api_.emplace(process_.address(), max_response_bytes_);
}

void Node::create(const std::string& topic, int partitions, const Settings& settings) {
  std::string request = fmt::format("name: '{}' partitions: {}", topic, partitions);
  for (const auto& [name, value] : settings) {
    request += fmt::format(" settings {{ key: '{}' value: '{}' }}", name, value);
  }
  without_error(api().create_topic(request));
}

v1::Stored Node::produce(const TopicPartition& where, std::string batch) {
  return api().open_produce()->ask(batch_request(where, std::move(batch))).batches().at(0);
}

v1::FoundOffset Node::find(const TopicPartition& where, const std::string& target) {
  return api().list_offsets(fmt::format("queries {{ {} {} }}", fields_of(where), target)).offsets().at(0);
}

Offset Node::append(const TopicPartition& where, const Values& values) {
  return without_error(produce(where, batch_of_values(values))).offset();
}

Offset Node::start_of(const TopicPartition& where) {
  return without_error(find(where, "landmark: LANDMARK_EARLIEST")).offset();
}

Offset Node::end_of(const TopicPartition& where) { return without_error(find(where, "")).offset(); }

std::vector<v1::Record> Node::records_in(const TopicPartition& where) {
  const auto stream = api().open_fetch();
  stream->send(fmt::format("seek {{ {} offset: {} }}", fields_of(where), start_of(where)));
  std::vector<v1::Record> records;
  while (true) {
    const v1::FetchedPartition fetched = without_error(stream->receive().partitions().at(0));
    records.insert(records.end(), fetched.records().begin(), fetched.records().end());
    if (fetched.next_offset() >= fetched.high_watermark()) return records;
    stream->send("");
  }
}

Values Node::values_in(const TopicPartition& where) {
  Values values;
  for (const v1::Record& record : records_in(where)) values.push_back(record.value());
  return values;
}

}  // namespace baton::test
