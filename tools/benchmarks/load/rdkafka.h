#pragma once

#include <librdkafka/rdkafka.h>

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tools/load/clients.h"

// librdkafka's C API, with owners and exceptions.
namespace baton::load::rdkafka {

using Properties = std::map<std::string, std::string>;

inline constexpr int kTimeoutMs = 120'000;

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

void check(rd_kafka_resp_err_t error, std::string_view action);

// A producer stores the first error of a delivery in `*refusal`.
Client make_client(rd_kafka_type_t type, const Properties& properties,
                   rd_kafka_resp_err_t* refusal = nullptr);

// The first `count` partitions of `topic`, each with `offset`.
Partitions first_partitions(const std::string& topic, int count, Offset offset);

// By partition, for RD_KAFKA_OFFSET_BEGINNING or RD_KAFKA_OFFSET_END. Waits until every leader answers.
std::vector<Offset> look_up(rd_kafka_t* client, const std::string& topic, Offset which);

// Returns once every partition is served.
void create_topic(const Properties& properties, const std::string& topic, int partitions, int replicas);
void delete_topic(const Properties& properties, const std::string& topic);

// Clients ignore the properties of the other kind.
std::unique_ptr<Clients> clients(std::string topic, Properties properties);

}  // namespace baton::load::rdkafka
