#include "baton/peer/repair.pb.h"
#include "broker/api/cluster_api.h"
#include "broker/grpc/convert.h"
#include "broker/grpc/methods.h"

namespace baton::broker::grpc_door {
namespace {

void copy_range(const Api& api, peer::CopyRangeRequest& request, UnaryCall& call) {
  const auto fill = [](storage::RangeCopy copy, peer::CopyRangeResponse& response) {
    response.set_batches(std::move(copy.batches));
    response.set_next_offset(copy.next_offset);
    response.set_missing(copy.is_missing);
  };
  api.cluster().copy_range({decode_where(request), decode_topic_id(request.topic_id())},
                           {request.first_offset(), request.end_offset()},
                           reply_result<peer::CopyRangeResponse>(call, fill));
}

void tend_disk(const Api& api, peer::TendDiskRequest& request, UnaryCall& call) {
  DiskOrder order{.scrub = request.scrub()};
  for (const v1::DamagedRange& range : request.give_up()) order.give_up.push_back(decode_damage(range));
  const auto fill = [](const DiskReport& report, peer::TendDiskResponse& response) {
    encode_disk(report, *response.mutable_disk());
  };
  api.cluster().tend_disk(std::move(order), reply_result<peer::TendDiskResponse>(call, fill));
}

void find_log_ends(const Api& api, peer::FindLogEndsRequest& request, UnaryCall& call) {
  std::vector<PartitionRef> partitions;
  for (const auto& each : request.partitions())
    partitions.push_back({decode_where(each), decode_topic_id(each.topic_id())});
  const auto fill = [](const std::vector<LogEnd>& ends, peer::FindLogEndsResponse& response) {
    for (const LogEnd& end : ends) {
      peer::FindLogEndsResponse::End& added = *response.add_ends();
      added.set_last_epoch(end.last_epoch);
      added.set_end_offset(end.offset);
      added.set_committed_offset(end.committed);
    }
  };
  api.cluster().find_log_ends(std::move(partitions), reply_result<peer::FindLogEndsResponse>(call, fill));
}

}  // namespace

void add_repair_methods(Routes& routes) {
  routes.add(copy_range);
  routes.add(tend_disk);
  routes.add(find_log_ends);
}

}  // namespace baton::broker::grpc_door
