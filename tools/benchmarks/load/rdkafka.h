#pragma once

#include <map>
#include <memory>
#include <string>

#include "tools/load/workloads.h"

// Topics and the workloads' clients through librdkafka. Failures are exceptions.
namespace baton::load::rdkafka {

using Properties = std::map<std::string, std::string>;

// Returns once every partition is served.
void create_topic(const Properties& properties, const std::string& topic, int partitions, int replicas);
void delete_topic(const Properties& properties, const std::string& topic);

// Clients ignore the properties of the other kind.
std::unique_ptr<Clients> clients(std::string topic, Properties properties);

// Each client commits one transaction after another: 10 records over 3 partitions, and its group's offset.
Totals commit_transactions(const std::string& topic, const Properties& properties, const Plan& plan);

}  // namespace baton::load::rdkafka
