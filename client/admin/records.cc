// Admin's calls about the records of partitions, which go to their leaders.
#include <baton/admin.h>

#include "client/admin/blocking_cluster.h"
#include "client/net/leaders.h"
#include "client/net/rpc.h"

namespace baton {
namespace client {
namespace {

// Asks the leaders about one offset in each partition, and throws the first failure. `add_part(request,
// where, offset)` extends a request, `parts_of(response)` gives the answers, and `read(part)` makes a result
// of one.
template <typename Answer, typename Request, typename Response>
std::map<TopicPartition, Answer> ask_about(BlockingCluster& blocking, Method<Request, Response> method,
                                           const std::map<TopicPartition, Offset>& offsets,
                                           const auto& add_part, const auto& parts_of, const auto& read) {
  std::vector<TopicPartition> partitions;
  partitions.reserve(offsets.size());
  for (const auto& [where, offset] : offsets) partitions.push_back(where);
  std::map<TopicPartition, Answer> answers;
  const auto keep = [&](std::size_t index, const auto& part) { answers[partitions[index]] = read(part); };

  const auto statuses = blocking.run<std::vector<Status>>([&](Cluster& cluster, auto done) {
    const auto exchange = [&](const Node& node, const std::vector<std::size_t>& indexes, Instant deadline,
                              const Callback<std::vector<Status>>& answered) {
      Request request;
      for (const std::size_t index : indexes)
        add_part(request, partitions[index], offsets.at(partitions[index]));
      return cluster.call_once(node, method, request, deadline,
                               [&, indexes, answered](Result<Response> response) {
                                 if (!response) return answered(std::unexpected(std::move(response).error()));
                                 answered(read_parts(parts_of(*response), indexes, keep));
                               });
    };
    return ask_leaders(cluster, partitions, blocking.deadline(), exchange, std::move(done));
  });
  for (const Status& status : statuses) value_or_raise(status);
  return answers;
}

void add_cut(v1::DeleteRecordsRequest& request, const TopicPartition& where, Offset offset) {
  v1::RecordCut& cut = *request.add_cuts();
  cut.set_topic(where.topic);
  cut.set_partition(where.partition);
  cut.set_before_offset(offset);
}

void add_count(v1::CountRecordsRequest& request, const TopicPartition& where, Offset offset) {
  v1::CountQuery& query = *request.add_queries();
  query.set_topic(where.topic);
  query.set_partition(where.partition);
  query.set_offset(offset);
}

RecordCount read_count(const v1::RecordCount& part) {
  RecordCount count{.records = part.records(),
                    .estimated_records = part.estimated_records(),
                    .end_offset = part.high_watermark()};
  if (part.has_estimated_from()) count.estimated_from = part.estimated_from();
  if (part.has_first_timestamp_ms()) count.first_timestamp = part.first_timestamp_ms();
  return count;
}

}  // namespace
}  // namespace client

namespace rpc = client::rpc;
using client::Cluster;
using client::value_or_raise;

std::map<TopicPartition, Offset> Admin::delete_records(const std::map<TopicPartition, Offset>& before) {
  return client::ask_about<Offset>(
      cluster(), rpc::kDeleteRecords, before, client::add_cut,
      [](const v1::DeleteRecordsResponse& response) -> const auto& { return response.results(); },
      [](const v1::RecordCutResult& result) { return result.start_offset(); });
}

std::map<TopicPartition, RecordCount> Admin::count_records(const std::map<TopicPartition, Offset>& from) {
  return client::ask_about<RecordCount>(
      cluster(), rpc::kCountRecords, from, client::add_count,
      [](const v1::CountRecordsResponse& response) -> const auto& { return response.counts(); },
      client::read_count);
}

std::map<TopicPartition, OffsetAndTimestamp> Admin::list_offsets(
    const std::map<TopicPartition, OffsetSpec>& specs) {
  std::vector<client::OffsetLookup> lookups;
  for (const auto& [where, spec] : specs) lookups.push_back({where, spec});
  const auto found = cluster().run<std::vector<Result<OffsetAndTimestamp>>>([&](Cluster& view, auto done) {
    return client::list_offsets(view, lookups, cluster().deadline(), std::move(done));
  });
  std::map<TopicPartition, OffsetAndTimestamp> result;
  for (std::size_t index = 0; index < lookups.size(); ++index) {
    result.emplace_hint(result.end(), lookups[index].where, value_or_raise(found[index]));
  }
  return result;
}

}  // namespace baton
