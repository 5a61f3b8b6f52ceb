#include "proto/kafka/topic_messages.h"

#include "proto/kafka/codec_templates.h"

namespace baton::kafka {

BATON_DEFINE_CODEC(CreateTopicsRequest);
BATON_DEFINE_CODEC(DeleteTopicsRequest);
BATON_DEFINE_CODEC(CreatePartitionsRequest);
BATON_DEFINE_CODEC(DescribeConfigsRequest);
BATON_DEFINE_CODEC(AlterConfigsRequest);
BATON_DEFINE_CODEC(IncrementalAlterConfigsRequest);

}  // namespace baton::kafka
