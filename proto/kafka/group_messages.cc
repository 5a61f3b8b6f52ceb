#include "proto/kafka/group_messages.h"

#include "proto/kafka/codec_templates.h"

namespace baton::kafka {

BATON_DEFINE_CODEC(FindCoordinatorRequest);
BATON_DEFINE_CODEC(JoinGroupRequest);
BATON_DEFINE_CODEC(SyncGroupRequest);
BATON_DEFINE_CODEC(HeartbeatRequest);
BATON_DEFINE_CODEC(LeaveGroupRequest);
BATON_DEFINE_CODEC(DescribeGroupsRequest);
BATON_DEFINE_CODEC(ListGroupsRequest);
BATON_DEFINE_CODEC(DeleteGroupsRequest);

}  // namespace baton::kafka
