#include "tests/broker/broker_fixture.h"

#include <stdexcept>

#include "broker/metadata/await.h"

namespace baton::broker {

BrokerFixture::BrokerFixture() {
  log::set_level(log::Level::kWarn);
  settings.data_dir = folder.path() / "data";
  settings.coordinator.offsets_partitions = 2;
  if (const Status started = restart(); !started) throw std::runtime_error(started.error().describe());
}

BrokerFixture::~BrokerFixture() { stop(); }

Status BrokerFixture::restart() {
  stop();
  BATON_ASSIGN(broker, Broker::start(settings));
  loop_ = std::make_shared<ThreadPool>("door", 1);
  fetch_session_ = api().records().open_fetch_session(loop_);
  return broker->announce({{"test", "default", "localhost", 1}});
}

void BrokerFixture::stop() {
  if (loop_) loop_->stop();
  fetch_session_.reset();
  broker.reset();
}

Result<TopicPtr> BrokerFixture::create(NewTopic topic) {
  return await(api().topics(), &TopicsApi::create, std::move(topic));
}

std::vector<std::future<ProduceReply>> BrokerFixture::begin_produces(std::vector<ProduceRequest> requests) {
  const auto session = api().records().open_produce_session(loop_);
  std::vector<std::future<ProduceReply>> pending;
  for (ProduceRequest& request : requests) {
    std::promise<ProduceReply> reply;
    pending.push_back(reply.get_future());
    loop_->post([session, request = std::move(request), reply = std::move(reply)]() mutable {
      session->produce(std::move(request), [reply = std::move(reply)](ProduceReply made) mutable {
        reply.set_value(std::move(made));
      });
    });
  }
  return pending;
}

std::vector<ProduceReply> BrokerFixture::produce_all(std::vector<ProduceRequest> requests) {
  std::vector<ProduceReply> replies;
  for (auto& reply : begin_produces(std::move(requests))) replies.push_back(reply.get());
  return replies;
}

Result<Stored> BrokerFixture::produce(const std::string& topic, PartitionIndex partition,
                                      const std::string& value) {
  const std::string batch = batch_of(value);
  return produce_all({{.batches = {{topic, partition, batch}}}}).at(0).batches.at(0);
}

std::future<FetchReply> BrokerFixture::begin_fetch(FetchRequest request) {
  std::promise<FetchReply> reply;
  std::future<FetchReply> pending = reply.get_future();
  loop_->post([this, request = std::move(request), reply = std::move(reply)]() mutable {
    fetch_session_->fetch(std::move(request), [this, reply = std::move(reply)](FetchReply made) mutable {
      for (const FetchedPartition& part : made) fetch_session_->move_to(part.where, part.read.next_offset);
      reply.set_value(std::move(made));
    });
  });
  return pending;
}

void BrokerFixture::end_fetch_wait() {
  loop_->post([this] { fetch_session_->end_wait(); });
}

std::string batch_of(const std::string& value) {
  BatchBuilder builder;
  builder.append({.timestamp = wall_now(), .value = value});
  return std::move(builder).finish();
}

std::vector<std::string> records_in(FetchReply reply) {
  std::vector<std::string> found;
  for (FetchedPartition& part : reply) {
    const std::string bytes = std::move(part.read).take_bytes().value();
    BatchSplitter batches(bytes);
    while (const auto batch = batches.next()) {
      RecordReader records = RecordReader::open(*batch).value();
      while (const RecordView* record = records.next()) {
        found.push_back(
            fmt::format("{}@{}={}", to_string(part.where), record->offset, record->value.value_or("")));
      }
    }
  }
  return found;
}

}  // namespace baton::broker
