#pragma once

#include <baton/parallel_consumer.h>
#include <baton/processor.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/clock.h"

// The checks throw kInvalidConfig for a bad value or a contradiction.
namespace baton::client {

// `options`, with the assignor decided.
ConsumerOptions checked(ConsumerOptions options, const std::map<std::string, int>& threads,
                        const RecordHandler& handler);

// The options of a pool's consumer number `index` of `topic`.
ConsumerOptions member_options(ConsumerOptions pool, const std::string& topic, int index);

// `options`, with revoke_timeout decided and the consumer's own automatic commits turned off.
ParallelConsumerOptions checked(ParallelConsumerOptions options, const std::vector<std::string>& topics,
                                const RecordHandler& handler);

// `options`, with the producer's completed and the consumer's own automatic commits turned off.
ProcessorOptions checked(ProcessorOptions options, const std::vector<std::string>& topics,
                         const ProcessorHandler& handler);

// The pause after a record's failure number `attempts`.
Millis retry_pause(const ParallelConsumerOptions& options, std::int64_t attempts);

}  // namespace baton::client
