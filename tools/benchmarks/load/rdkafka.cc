#include "tools/benchmarks/load/rdkafka.h"

#include <fmt/core.h>

#include <array>
#include <span>
#include <stdexcept>
#include <thread>

namespace baton::load::rdkafka {
namespace {

using Message = std::array<char, 512>;

constexpr Millis kRetryPause{10};

void note_refusal(rd_kafka_t* /*client*/, const rd_kafka_message_t* record, void* opaque) {
  auto& refusal = *static_cast<rd_kafka_resp_err_t*>(opaque);
  if (refusal == RD_KAFKA_RESP_ERR_NO_ERROR) refusal = record->err;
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

// Awaits the answer to a call that creates or deletes one topic.
void await_topic_result(rd_kafka_queue_t* answers, const auto& results_of, std::string_view action) {
  const Event answer(rd_kafka_queue_poll(answers, kTimeoutMs));
  check(answer ? rd_kafka_event_error(answer.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT, action);
  std::size_t count = 0;
  check(rd_kafka_topic_result_error(*results_of(answer.get(), &count)), action);
}

}  // namespace

void check(rd_kafka_resp_err_t error, std::string_view action) {
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return;
  throw std::runtime_error(fmt::format("cannot {}: {}", action, rd_kafka_err2str(error)));
}

Client make_client(rd_kafka_type_t type, const Properties& properties, rd_kafka_resp_err_t* refusal) {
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

Partitions first_partitions(const std::string& topic, int count, Offset offset) {
  Partitions partitions(rd_kafka_topic_partition_list_new(count));
  for (PartitionIndex index = 0; index < count; ++index) {
    rd_kafka_topic_partition_list_add(partitions.get(), topic.c_str(), index)->offset = offset;
  }
  return partitions;
}

std::vector<Offset> look_up(rd_kafka_t* client, const std::string& topic, Offset which) {
  const Instant deadline = steady_now() + Millis(kTimeoutMs);
  std::vector<Offset> offsets;
  while (const rd_kafka_resp_err_t error = try_look_up(client, topic, which, offsets)) {
    if (steady_now() > deadline) check(error, "look up the topic's offsets");
    std::this_thread::sleep_for(kRetryPause);
  }
  return offsets;
}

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

}  // namespace baton::load::rdkafka
