#pragma once

#include <string>

#include "tests/support/broker_process.h"

namespace baton::test {

// The Kafka listener of the broker's latest run, as HOST:PORT. A restart keeps it.
std::string kafka_address(const BrokerProcess& broker);

}  // namespace baton::test
