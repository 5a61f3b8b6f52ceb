#include <exception>
#include <utility>

#include "tools/benchmarks/load/rdkafka.h"

namespace baton::load::rdkafka {
namespace {

class RdWriter final : public Writer {
 public:
  RdWriter(const std::string& topic, const Properties& properties)
      : client_(make_client(RD_KAFKA_PRODUCER, properties, &refusal_)),
        topic_(rd_kafka_topic_new(client_.get(), topic.c_str(), nullptr)) {
    look_up(client_.get(), topic, RD_KAFKA_OFFSET_END);
  }

  void send(std::optional<std::string_view> key, std::string_view value) override {
    while (rd_kafka_produce(topic_.get(), RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY,
                            const_cast<char*>(value.data()), value.size(), key ? key->data() : nullptr,
                            key ? key->size() : 0, nullptr) != 0) {
      if (const auto error = rd_kafka_last_error(); error != RD_KAFKA_RESP_ERR__QUEUE_FULL)
        rdkafka::check(error, "send");
      rd_kafka_poll(client_.get(), 1);
    }
    // A record leaves the buffer only once its report has been served.
    if (++sent_ % kSendsBetweenPolls == 0) rd_kafka_poll(client_.get(), 0);
  }

  void flush() override {
    rdkafka::check(rd_kafka_flush(client_.get(), kTimeoutMs), "flush");
    check();
  }

  void check() override { rdkafka::check(refusal_, "deliver a record"); }

 private:
  static constexpr std::uint64_t kSendsBetweenPolls = 256;

  rd_kafka_resp_err_t refusal_ = RD_KAFKA_RESP_ERR_NO_ERROR;
  const Client client_;
  const Topic topic_;
  std::uint64_t sent_ = 0;
};

// Through a callback on one queue, which is librdkafka's fastest way to read.
class RdReader final : public Reader {
 public:
  RdReader(const std::string& topic, const Properties& properties, From from)
      : client_(make_client(RD_KAFKA_CONSUMER, properties)),
        topic_(rd_kafka_topic_new(client_.get(), topic.c_str(), nullptr)),
        queue_(rd_kafka_queue_new(client_.get())) {
    const std::vector<Offset> ends = look_up(client_.get(), topic, RD_KAFKA_OFFSET_END);
    starts_ = from == From::kStart ? look_up(client_.get(), topic, RD_KAFKA_OFFSET_BEGINNING) : ends;
    for (std::size_t index = 0; index < ends.size(); ++index) {
      if (starts_[index] < ends[index]) ends_[static_cast<PartitionIndex>(index)] = ends[index];
    }
  }

  ~RdReader() override {
    while (started_ > 0) rd_kafka_consume_stop(topic_.get(), --started_);
  }
  RdReader(const RdReader&) = delete;
  RdReader& operator=(const RdReader&) = delete;

  std::map<PartitionIndex, Offset> ends() const override { return ends_; }

  void poll(Millis timeout, const Sink& sink) override {
    start();
    Delivery delivery{sink};
    rd_kafka_consume_callback_queue(queue_.get(), static_cast<int>(timeout.count()), deliver, &delivery);
    if (delivery.failure) std::rethrow_exception(delivery.failure);
  }

 private:
  struct Delivery {
    const Sink& sink;
    std::exception_ptr failure{};  // It must not pass through C.
  };

  // Not before the first poll, or it would fetch while the clock is stopped.
  void start() {
    for (; std::cmp_less(started_, starts_.size()); ++started_) {
      const Offset offset = starts_[static_cast<std::size_t>(started_)];
      if (rd_kafka_consume_start_queue(topic_.get(), started_, offset, queue_.get()) != 0) {
        check(rd_kafka_last_error(), "start to read");
      }
    }
  }

  static void deliver(rd_kafka_message_t* record, void* opaque) {
    auto& delivery = *static_cast<Delivery*>(opaque);
    try {
      check(record->err, "read");
      delivery.sink(record->partition, record->offset,
                    {static_cast<const char*>(record->payload), record->len});
    } catch (...) {
      if (!delivery.failure) delivery.failure = std::current_exception();
    }
  }

  const Client client_;
  const Topic topic_;
  const Queue queue_;
  std::vector<Offset> starts_;
  std::map<PartitionIndex, Offset> ends_;
  PartitionIndex started_ = 0;
};

class RdCommitter final : public Committer {
 public:
  RdCommitter(const std::string& topic, const Properties& properties)
      : client_(make_client(RD_KAFKA_CONSUMER, properties)), first_(first_partitions(topic, 1, 0)) {}

  void commit(Offset offset) override {
    first_->elems->offset = offset;
    check(rd_kafka_commit(client_.get(), first_.get(), /*async=*/0), "commit");
  }

  Offset committed() override {
    first_->elems->offset = RD_KAFKA_OFFSET_INVALID;
    check(rd_kafka_committed(client_.get(), first_.get(), kTimeoutMs), "read a commit");
    return first_->elems->offset;
  }

 private:
  const Client client_;
  const Partitions first_;
};

class RdClients final : public Clients {
 public:
  RdClients(std::string topic, Properties properties)
      : topic_(std::move(topic)), properties_(std::move(properties)) {}

  std::unique_ptr<Writer> writer() override { return std::make_unique<RdWriter>(topic_, properties_); }

  std::unique_ptr<Reader> reader(From from) override {
    return std::make_unique<RdReader>(topic_, properties_, from);
  }

  std::unique_ptr<Committer> committer(const std::string& group) override {
    Properties properties = properties_;
    properties["group.id"] = group;
    properties["enable.auto.commit"] = "false";
    return std::make_unique<RdCommitter>(topic_, properties);
  }

 private:
  const std::string topic_;
  const Properties properties_;
};

}  // namespace

std::unique_ptr<Clients> clients(std::string topic, Properties properties) {
  return std::make_unique<RdClients>(std::move(topic), std::move(properties));
}

}  // namespace baton::load::rdkafka
