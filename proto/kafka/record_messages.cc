#include "proto/kafka/record_messages.h"

#include "proto/kafka/codec_templates.h"

namespace baton::kafka {

BATON_DEFINE_CODEC(ProduceRequest);
BATON_DEFINE_CODEC(FetchRequest);
BATON_DEFINE_CODEC(ListOffsetsRequest);
BATON_DEFINE_CODEC(OffsetForLeaderEpochRequest);
BATON_DEFINE_CODEC(InitProducerIdRequest);
BATON_DEFINE_CODEC(DeleteRecordsRequest);

}  // namespace baton::kafka
