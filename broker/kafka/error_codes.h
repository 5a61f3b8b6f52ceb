#pragma once

#include <baton/error_code.h>

#include "proto/kafka/api.h"

namespace baton::broker::kafka_door {

// The code to send for one of the core's. Kafka's clients retry different codes in each API and version, and
// give up on any other, so a condition that will pass must get one of those.
ErrorCode code_for_clients(kafka::ApiKey api, kafka::Version version, ErrorCode code);

// The same, and counts it. Every code in a response goes through this.
ErrorCode code_to_send(kafka::ApiKey api, kafka::Version version, ErrorCode code);

}  // namespace baton::broker::kafka_door
