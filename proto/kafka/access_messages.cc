#include "proto/kafka/access_messages.h"

#include "proto/kafka/codec_templates.h"

namespace baton::kafka {

BATON_DEFINE_CODEC(SaslHandshakeRequest);
BATON_DEFINE_CODEC(SaslAuthenticateRequest);
BATON_DEFINE_CODEC(DescribeAclsRequest);
BATON_DEFINE_CODEC(CreateAclsRequest);
BATON_DEFINE_CODEC(DeleteAclsRequest);

}  // namespace baton::kafka
