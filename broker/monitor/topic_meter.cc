#include "broker/monitor/topic_meter.h"

#include <utility>

#include "baton/v1/topics.pb.h"
#include "broker/peers/ask_nodes.h"

namespace baton::broker {
namespace {

Result<v1::MeasureTopicsResponse> measure_here(const PartitionTable& partitions, const std::string& name,
                                               const Rights& rights) {
  v1::MeasureTopicsResponse response;
  for (const auto& topic : partitions.topics()) {
    const std::string& its_name = topic->info->name;
    if (name.empty() ? !rights.allows(AclOperation::kDescribe, ResourceType::kTopic, its_name)
                     : its_name != name)
      continue;
    v1::TopicUsage& usage = (*response.mutable_topics())[its_name];
    for (const auto& partition : *topic->partitions) {
      const Partition::Traffic& traffic = partition->traffic();
      usage.set_records_in(usage.records_in() + static_cast<std::int64_t>(traffic.records_in));
      usage.set_bytes_in(usage.bytes_in() + static_cast<std::int64_t>(traffic.bytes_in));
      usage.set_bytes_out(usage.bytes_out() + static_cast<std::int64_t>(traffic.bytes_out));
      if (partition->role().duty != Partition::Duty::kLead) continue;
      const auto size = static_cast<std::int64_t>(partition->log().size_bytes());
      usage.set_size_bytes(usage.size_bytes() + size);
      if (!name.empty()) (*usage.mutable_partition_bytes())[partition->index()] = size;
    }
  }
  return response;
}

v1::MeasureTopicsResponse sum_of(const std::map<NodeId, Result<v1::MeasureTopicsResponse>>& shares) {
  v1::MeasureTopicsResponse response;
  for (const auto& [node, share] : shares) {
    if (!share) {
      response.add_silent_nodes(node);
      continue;
    }
    for (const auto& [name, part] : share->topics()) {
      v1::TopicUsage& usage = (*response.mutable_topics())[name];
      usage.set_size_bytes(usage.size_bytes() + part.size_bytes());
      usage.set_records_in(usage.records_in() + part.records_in());
      usage.set_bytes_in(usage.bytes_in() + part.bytes_in());
      usage.set_bytes_out(usage.bytes_out() + part.bytes_out());
      usage.mutable_partition_bytes()->insert(part.partition_bytes().begin(), part.partition_bytes().end());
    }
  }
  return response;
}

}  // namespace

void TopicMeter::measure(const v1::MeasureTopicsRequest& request, const Rights& rights,
                         Callback<Result<v1::MeasureTopicsResponse>> done) const {
  v1::MeasureTopicsRequest share = request;
  share.set_led_only(true);
  const auto ask = [&](NodeId node, Callback<Result<v1::MeasureTopicsResponse>> answered) {
    if (node == self) {
      return queue.run(std::bind_front(measure_here, std::cref(partitions), share.name(), rights),
                       std::move(answered));
    }
    peers.call(node, share, rights, [answered = std::move(answered)](const NodeReply& reply) mutable {
      answered(take_response<v1::MeasureTopicsResponse>(reply));
    });
  };
  if (request.led_only()) return ask(self, std::move(done));
  ask_nodes<v1::MeasureTopicsResponse>(
      self_and_serving(*catalog.roster(), self), ask,
      [done = std::move(done)](const auto& shares) mutable { done(sum_of(shares)); });
}

}  // namespace baton::broker
