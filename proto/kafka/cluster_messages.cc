#include "proto/kafka/cluster_messages.h"

#include "proto/kafka/codec_templates.h"

namespace baton::kafka {

BATON_DEFINE_CODEC(ApiVersionsRequest);
BATON_DEFINE_CODEC(MetadataRequest);
BATON_DEFINE_CODEC(DescribeClusterRequest);

}  // namespace baton::kafka
