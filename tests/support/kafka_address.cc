#include "tests/support/kafka_address.h"

#include <stdexcept>

#include "client/testing/harness/harness.h"

namespace baton::test {

std::string kafka_address(const BrokerProcess& broker) {
  const std::string log = broker.log();
  if (const std::size_t latest = log.rfind(" ready node="); latest != std::string::npos) {
    if (auto address = harness::ready_address(std::string_view(log).substr(latest), "kafka")) return *address;
  }
  throw std::runtime_error("batond has no Kafka listener");
}

}  // namespace baton::test
