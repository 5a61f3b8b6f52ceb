#include "proto/kafka/consumer_group_messages.h"

#include "proto/kafka/codec_templates.h"

namespace baton::kafka {

BATON_DEFINE_CODEC(ConsumerGroupHeartbeatRequest);
BATON_DEFINE_CODEC(ConsumerGroupDescribeRequest);

}  // namespace baton::kafka
