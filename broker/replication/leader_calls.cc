#include "broker/replication/leader_calls.h"

#include "baton/v1/broker.pb.h"

namespace baton::broker {
namespace {

// One request for each leader.
template <typename Request>
class Requests {
 public:
  explicit Requests(const Peers& peers) : peers_(peers) {}

  auto& add_query(const TopicPartition& where) {
    auto& query = *by_leader_[peers_.leader_of(where)].add_queries();
    query.set_topic(where.topic);
    query.set_partition(where.partition);
    return query;
  }

  // Calls `keep(where, part)` for each part of `parts_of(response)` that has no error.
  template <typename Response>
  void send(const char* method, const auto& parts_of, const auto& keep) const {
    for (const auto& [leader, request] : by_leader_) {
      const Result<Response> response = peers_.call<Response>(leader, method, request, Rights::unlimited());
      if (!response || parts_of(*response).size() != request.queries_size()) continue;
      for (int i = 0; i < request.queries_size(); ++i) {
        const auto& part = parts_of(*response)[i];
        if (!part.has_error())
          keep(TopicPartition{request.queries(i).topic(), request.queries(i).partition()}, part);
      }
    }
  }

 private:
  const Peers& peers_;
  std::map<NodeId, Request> by_leader_;
};

}  // namespace

std::map<TopicPartition, Offset> ask_for_offsets(const Peers& peers,
                                                 const std::vector<TopicPartition>& partitions,
                                                 OffsetQuery::Target target) {
  Requests<v1::ListOffsetsRequest> requests(peers);
  for (const TopicPartition& where : partitions) {
    requests.add_query(where).set_landmark(target == OffsetQuery::Target::kEarliest
                                               ? v1::OffsetQuery::LANDMARK_EARLIEST
                                               : v1::OffsetQuery::LANDMARK_LATEST);
  }
  std::map<TopicPartition, Offset> offsets;
  requests.send<v1::ListOffsetsResponse>(
      "/baton.v1.Broker/ListOffsets", [](const auto& response) -> const auto& { return response.offsets(); },
      [&](const TopicPartition& where, const v1::FoundOffset& found) { offsets[where] = found.offset(); });
  return offsets;
}

std::map<TopicPartition, RecordCount> ask_for_counts(const Peers& peers,
                                                     const std::vector<CountQuery>& queries) {
  Requests<v1::CountRecordsRequest> requests(peers);
  for (const CountQuery& query : queries) requests.add_query(query.where).set_offset(query.from);
  std::map<TopicPartition, RecordCount> counts;
  const auto keep = [&](const TopicPartition& where, const v1::RecordCount& found) {
    RecordCount& count =
        counts[where] = {.records = found.records(), .high_watermark = found.high_watermark()};
    if (found.has_estimated_from()) count.estimate = {found.estimated_from(), found.estimated_records()};
    if (found.has_first_timestamp_ms()) count.first_timestamp = found.first_timestamp_ms();
  };
  requests.send<v1::CountRecordsResponse>(
      "/baton.v1.Broker/CountRecords", [](const auto& response) -> const auto& { return response.counts(); },
      keep);
  return counts;
}

}  // namespace baton::broker
