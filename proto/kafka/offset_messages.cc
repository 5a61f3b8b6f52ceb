#include "proto/kafka/offset_messages.h"

#include "proto/kafka/codec_templates.h"

namespace baton::kafka {

BATON_DEFINE_CODEC(OffsetCommitRequest);
BATON_DEFINE_CODEC(OffsetFetchRequest);
BATON_DEFINE_CODEC(OffsetDeleteRequest);

}  // namespace baton::kafka
