#pragma once

#include <baton/consumer.h>
#include <baton/producer.h>

#include <memory>
#include <string>

#include "tools/load/clients.h"

namespace baton::load {

std::unique_ptr<Clients> sdk_clients(std::string topic, ProducerOptions producer, ConsumerOptions consumer);

}  // namespace baton::load
