#pragma once

#include "baton/peer/queues.pb.h"
#include "baton/v1/queues.pb.h"
#include "broker/queues/requests.h"
#include "coordinator/queues/state_shard.h"

// Queues to and from Protobuf, for both ends of a call between nodes.
namespace baton::broker {

peer::KeepQueueStateRequest encode_state_request(const coordinator::StateRequest& request);
coordinator::StateRequest decode_state_request(const peer::KeepQueueStateRequest& request);
void encode_state_reply(const coordinator::StateReply& reply, peer::KeepQueueStateResponse& out);
// Fails unless it answers each part of `request`.
Result<coordinator::StateReply> decode_state_reply(const peer::KeepQueueStateResponse& response,
                                                   const coordinator::StateRequest& request);

peer::AskQueuesRequest encode_question(const QueueQuestion& question);
QueueQuestion decode_question(const peer::AskQueuesRequest& request);

// With its totals. A summary leaves out the partitions and the workers.
void encode_report(const QueueReport& report, bool is_summary, v1::Queue& out);
// The reports lack their queues' definitions.
QueueReports decode_reports(const peer::AskQueuesResponse& response);

}  // namespace baton::broker
