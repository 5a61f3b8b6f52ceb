#include "broker/api/queues_api.h"
#include "broker/grpc/convert.h"
#include "broker/grpc/methods.h"
#include "broker/queues/queue_messages.h"

namespace baton::broker::grpc_door {
namespace {

void create_queue(const Api& api, v1::CreateQueueRequest& request, UnaryCall& call) {
  api.queues().create({request.name(),
                       {request.topics().begin(), request.topics().end()},
                       decode_settings(request.settings())},
                      reply_status<v1::CreateQueueResponse>(call));
}

void list_queues(const Api& api, v1::ListQueuesRequest& /*request*/, UnaryCall& call) {
  api.queues().list(reply_with(call, [](const QueueReports& reports) {
    v1::ListQueuesResponse response;
    for (const auto& [name, report] : reports)
      encode_report(report, /*is_summary=*/true, *response.add_queues());
    return response;
  }));
}

void describe_queue(const Api& api, v1::DescribeQueueRequest& request, UnaryCall& call) {
  const auto fill = [](const QueueReport& report, auto& response) {
    encode_report(report, /*is_summary=*/false, *response.mutable_queue());
  };
  api.queues().describe(request.name(), /*lists_blocked_keys=*/true,
                        reply_result<v1::DescribeQueueResponse>(call, fill));
}

void seek_queue(const Api& api, v1::SeekQueueRequest& request, UnaryCall& call) {
  std::vector<std::pair<TopicPartition, Offset>> positions;
  for (const v1::QueuePosition& each : request.positions())
    positions.emplace_back(decode_where(each), each.offset());
  const auto fill = [](const Each<void>& outcomes, auto& response) {
    for (const Status& outcome : outcomes) {
      if (report_failure(outcome, response)) return;
    }
  };
  api.queues().seek(request.name(), std::move(positions), /*must_be_idle=*/false,
                    reply_result<v1::SeekQueueResponse>(call, fill));
}

void pause_queue(const Api& api, v1::PauseQueueRequest& request, UnaryCall& call) {
  api.queues().pause(request.name(), request.paused(), reply_status<v1::PauseQueueResponse>(call));
}

void redrive_queue(const Api& api, v1::RedriveQueueRequest& request, UnaryCall& call) {
  const auto fill = [](std::int64_t count, auto& response) { response.set_redriven(count); };
  api.queues().redrive(request.name(), reply_result<v1::RedriveQueueResponse>(call, fill));
}

void delete_queue(const Api& api, v1::DeleteQueueRequest& request, UnaryCall& call) {
  api.queues().remove(request.name(), /*keeps_settings=*/false, reply_status<v1::DeleteQueueResponse>(call));
}

void keep_queue_state(const Api& api, peer::KeepQueueStateRequest& request, UnaryCall& call) {
  api.queues().keep_state(decode_state_request(request),
                          reply_result<peer::KeepQueueStateResponse>(call, encode_state_reply));
}

void ask_queues(const Api& api, peer::AskQueuesRequest& request, UnaryCall& call) {
  const auto fill = [](const QueueReports& reports, auto& response) {
    for (const auto& [name, report] : reports)
      encode_report(report, /*is_summary=*/false, *response.add_queues());
  };
  api.queues().answer(decode_question(request), reply_result<peer::AskQueuesResponse>(call, fill));
}

}  // namespace

void add_queue_methods(Routes& routes) {
  routes.add(create_queue);
  routes.add(list_queues);
  routes.add(describe_queue);
  routes.add(seek_queue);
  routes.add(pause_queue);
  routes.add(redrive_queue);
  routes.add(delete_queue);
}

void add_peer_queue_methods(Routes& routes) {
  routes.add(keep_queue_state);
  routes.add(ask_queues);
}

}  // namespace baton::broker::grpc_door
