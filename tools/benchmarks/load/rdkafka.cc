#include "tools/benchmarks/load/rdkafka.h"

#include <fmt/core.h>
#include <librdkafka/rdkafka.h>

#include <array>
#include <deque>
#include <exception>
#include <span>
#include <stdexcept>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

namespace baton::load::rdkafka {
namespace {

constexpr Millis kRetryPause{10};
constexpr int kTimeoutMs = 120'000;

template <auto Destroy>
struct Destroyer {
  void operator()(auto* object) const { Destroy(object); }
};

using Client = std::unique_ptr<rd_kafka_t, Destroyer<rd_kafka_destroy>>;
using Topic = std::unique_ptr<rd_kafka_topic_t, Destroyer<rd_kafka_topic_destroy>>;
using Queue = std::unique_ptr<rd_kafka_queue_t, Destroyer<rd_kafka_queue_destroy>>;
using Event = std::unique_ptr<rd_kafka_event_t, Destroyer<rd_kafka_event_destroy>>;
using Partitions =
    std::unique_ptr<rd_kafka_topic_partition_list_t, Destroyer<rd_kafka_topic_partition_list_destroy>>;
using Message = std::array<char, 512>;

void note_refusal(rd_kafka_t* /*client*/, const rd_kafka_message_t* record, void* opaque) {
  auto& refusal = *static_cast<rd_kafka_resp_err_t*>(opaque);
  if (refusal == RD_KAFKA_RESP_ERR_NO_ERROR) refusal = record->err;
}

void check(rd_kafka_resp_err_t error, std::string_view action) {
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return;
  throw std::runtime_error(fmt::format("cannot {}: {}", action, rd_kafka_err2str(error)));
}

// A producer stores the first error of a delivery in `*refusal`.
Client make_client(rd_kafka_type_t type, const Properties& properties,
                   rd_kafka_resp_err_t* refusal = nullptr) {
  std::unique_ptr<rd_kafka_conf_t, Destroyer<rd_kafka_conf_destroy>> settings(rd_kafka_conf_new());
  Message problem{};
  Properties all = properties;
  all.emplace("log_level", "3");  // Above this it warns of every property for the other kind of client.
  for (const auto& [name, value] : all) {
    const auto outcome =
        rd_kafka_conf_set(settings.get(), name.c_str(), value.c_str(), problem.data(), problem.size());
    if (outcome != RD_KAFKA_CONF_OK) throw std::runtime_error(problem.data());
  }
  if (refusal != nullptr) {
    rd_kafka_conf_set_opaque(settings.get(), refusal);
    rd_kafka_conf_set_dr_msg_cb(settings.get(), note_refusal);
  }
  Client client(rd_kafka_new(type, settings.get(), problem.data(), problem.size()));
  if (!client) throw std::runtime_error(problem.data());
  std::ignore = settings.release();  // The client has taken them.
  return client;
}

// The first `count` partitions of `topic`, each with `offset`.
Partitions first_partitions(const std::string& topic, int count, Offset offset) {
  Partitions partitions(rd_kafka_topic_partition_list_new(count));
  for (PartitionIndex index = 0; index < count; ++index) {
    rd_kafka_topic_partition_list_add(partitions.get(), topic.c_str(), index)->offset = offset;
  }
  return partitions;
}

rd_kafka_resp_err_t try_look_up(rd_kafka_t* client, const std::string& name, Offset which,
                                std::vector<Offset>& offsets) {
  const Topic topic(rd_kafka_topic_new(client, name.c_str(), nullptr));
  const rd_kafka_metadata_t* found = nullptr;
  if (const auto error = rd_kafka_metadata(client, 0, topic.get(), &found, kTimeoutMs)) return error;
  const std::unique_ptr<const rd_kafka_metadata_t, Destroyer<rd_kafka_metadata_destroy>> metadata(found);
  if (const auto error = metadata->topics->err) return error;

  const Partitions partitions = first_partitions(name, metadata->topics->partition_cnt, which);
  if (const auto error = rd_kafka_offsets_for_times(client, partitions.get(), kTimeoutMs)) return error;
  offsets.resize(static_cast<std::size_t>(partitions->cnt));
  for (const rd_kafka_topic_partition_t& partition : std::span(partitions->elems, offsets.size())) {
    if (partition.err != RD_KAFKA_RESP_ERR_NO_ERROR) return partition.err;
    offsets[static_cast<std::size_t>(partition.partition)] = partition.offset;
  }
  return RD_KAFKA_RESP_ERR_NO_ERROR;
}

// By partition, for RD_KAFKA_OFFSET_BEGINNING or RD_KAFKA_OFFSET_END. Waits until every leader answers.
std::vector<Offset> look_up(rd_kafka_t* client, const std::string& topic, Offset which) {
  const Instant deadline = steady_now() + Millis(kTimeoutMs);
  std::vector<Offset> offsets;
  while (const rd_kafka_resp_err_t error = try_look_up(client, topic, which, offsets)) {
    if (steady_now() > deadline) check(error, "look up the topic's offsets");
    std::this_thread::sleep_for(kRetryPause);
  }
  return offsets;
}

// Awaits the answer to a call that creates or deletes one topic.
void await_topic_result(rd_kafka_queue_t* answers, const auto& results_of, std::string_view action) {
  const Event answer(rd_kafka_queue_poll(answers, kTimeoutMs));
  check(answer ? rd_kafka_event_error(answer.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT, action);
  std::size_t count = 0;
  check(rd_kafka_topic_result_error(*results_of(answer.get(), &count)), action);
}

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

class RdTransactor {
 public:
  // `id` is also the name of its group.
  RdTransactor(const std::string& topic, Properties properties, const std::string& id,
               std::size_t value_bytes)
      : value_(value_bytes, 'v'),
        group_(rd_kafka_consumer_group_metadata_new(id.c_str())),
        offsets_(first_partitions(topic, 1, 0)) {
    properties["transactional.id"] = id;
    client_ = make_client(RD_KAFKA_PRODUCER, properties);
    topic_.reset(rd_kafka_topic_new(client_.get(), topic.c_str(), nullptr));
    look_up(client_.get(), topic, RD_KAFKA_OFFSET_END);
    check_call(rd_kafka_init_transactions(client_.get(), kTimeoutMs));
  }

  void transact() {
    constexpr int kRecords = 10;
    constexpr int kPartitions = 3;
    check_call(rd_kafka_begin_transaction(client_.get()));
    for (int number = 0; number < kRecords; ++number) {
      if (rd_kafka_produce(topic_.get(), number % kPartitions, 0, value_.data(), value_.size(), nullptr, 0,
                           nullptr) != 0)
        check(rd_kafka_last_error(), "send");
    }
    ++offsets_->elems->offset;
    check_call(rd_kafka_send_offsets_to_transaction(client_.get(), offsets_.get(), group_.get(), kTimeoutMs));
    check_call(rd_kafka_commit_transaction(client_.get(), kTimeoutMs));
  }

  Offset count() const { return offsets_->elems->offset; }

 private:
  static void check_call(rd_kafka_error_t* outcome) {
    const std::unique_ptr<rd_kafka_error_t, Destroyer<rd_kafka_error_destroy>> error(outcome);
    if (error) throw std::runtime_error(rd_kafka_error_string(error.get()));
  }

  std::string value_;
  const std::unique_ptr<rd_kafka_consumer_group_metadata_t,
                        Destroyer<rd_kafka_consumer_group_metadata_destroy>>
      group_;
  const Partitions offsets_;
  Client client_;
  Topic topic_;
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

void create_topic(const Properties& properties, const std::string& topic, int partitions, int replicas) {
  const Client client = make_client(RD_KAFKA_CONSUMER, properties);
  const Queue answers(rd_kafka_queue_new(client.get()));
  Message problem{};
  rd_kafka_NewTopic_t* wanted =
      rd_kafka_NewTopic_new(topic.c_str(), partitions, replicas, problem.data(), problem.size());
  if (wanted == nullptr) throw std::runtime_error(problem.data());
  rd_kafka_CreateTopics(client.get(), &wanted, 1, nullptr, answers.get());
  rd_kafka_NewTopic_destroy(wanted);
  await_topic_result(answers.get(), rd_kafka_CreateTopics_result_topics, "create the topic");
  look_up(client.get(), topic, RD_KAFKA_OFFSET_END);
}

void delete_topic(const Properties& properties, const std::string& topic) {
  const Client client = make_client(RD_KAFKA_CONSUMER, properties);
  const Queue answers(rd_kafka_queue_new(client.get()));
  rd_kafka_DeleteTopic_t* unwanted = rd_kafka_DeleteTopic_new(topic.c_str());
  rd_kafka_DeleteTopics(client.get(), &unwanted, 1, nullptr, answers.get());
  rd_kafka_DeleteTopic_destroy(unwanted);
  await_topic_result(answers.get(), rd_kafka_DeleteTopics_result_topics, "delete the topic");
}

std::unique_ptr<Clients> clients(std::string topic, Properties properties) {
  return std::make_unique<RdClients>(std::move(topic), std::move(properties));
}

Totals commit_transactions(const std::string& topic, const Properties& properties, const Plan& plan) {
  const auto id_of = [&topic](std::size_t client) { return fmt::format("{}-{}", topic, client); };
  std::deque<RdTransactor> producers;
  while (std::ssize(producers) < plan.clients)
    producers.emplace_back(topic, properties, id_of(producers.size()), plan.value_bytes);
  const Totals totals = in_lockstep(plan, [&producers](std::size_t client) { producers[client].transact(); });
  for (std::size_t client = 0; client < producers.size(); ++client) {
    if (RdClients(topic, properties).committer(id_of(client))->committed() != producers[client].count())
      throw std::runtime_error("a group lacks the offset of its last transaction");
  }
  return totals;
}

}  // namespace baton::load::rdkafka
