#pragma once

#include <map>
#include <memory>
#include <string>

#include "tools/load/clients.h"

// Topics and the workloads' clients through librdkafka. Failures are exceptions.
namespace baton::load::rdkafka {

using Properties = std::map<std::string, std::string>;

// Returns once every partition is served.
void create_topic(const Properties& properties, const std::string& topic, int partitions, int replicas);
void delete_topic(const Properties& properties, const std::string& topic);

// Clients ignore the properties of the other kind.
std::unique_ptr<Clients> clients(std::string topic, Properties properties);

}  // namespace baton::load::rdkafka
