#include "broker/peers/leader_queries.h"

#include <utility>

#include "base/server/gather.h"
#include "baton/v1/broker.pb.h"

namespace baton::broker {
namespace {

// Each kind of question says how it is put to this node and to another, and how to read the outcome of each.

struct OffsetQuestion {
  using Query = OffsetQuery;
  using Answer = Offset;
  using Request = v1::ListOffsetsRequest;
  static constexpr auto kAskLocally = &RecordQueries::list_offsets;

  static const TopicPartition& where(const OffsetQuery& query) { return query.partition.where; }
  static void encode(const OffsetQuery& query, v1::OffsetQuery& out) {
    out.set_landmark(query.target == OffsetQuery::Target::kEarliest ? v1::OffsetQuery::LANDMARK_EARLIEST
                                                                    : v1::OffsetQuery::LANDMARK_LATEST);
  }
  static const auto& parts(const google::protobuf::Message& response) {
    return static_cast<const v1::ListOffsetsResponse&>(response).offsets();
  }
  static Offset answer(const FoundOffset& found) { return found.offset; }
  static Offset answer(const v1::FoundOffset& found) { return found.offset(); }
};

struct CountQuestion {
  using Query = CountQuery;
  using Answer = RecordCount;
  using Request = v1::CountRecordsRequest;
  static constexpr auto kAskLocally = &RecordQueries::count_records;

  static const TopicPartition& where(const CountQuery& query) { return query.where; }
  static void encode(const CountQuery& query, v1::CountQuery& out) { out.set_offset(query.from); }
  static const auto& parts(const google::protobuf::Message& response) {
    return static_cast<const v1::CountRecordsResponse&>(response).counts();
  }
  static RecordCount answer(const RecordCount& count) { return count; }
  static RecordCount answer(const v1::RecordCount& found) {
    RecordCount count{.records = found.records(), .high_watermark = found.high_watermark()};
    if (found.has_estimated_from()) count.estimate = {found.estimated_from(), found.estimated_records()};
    if (found.has_first_timestamp_ms()) count.first_timestamp = found.first_timestamp_ms();
    if (found.has_open_transaction())
      count.open_transaction = {found.open_transaction().producer_id(),
                                found.open_transaction().start_time_ms()};
    return count;
  }
};

template <typename Question, typename Found = LeaderQueries::Answers<typename Question::Answer>>
void ask_locally(RecordQueries& local, const std::vector<typename Question::Query>& queries,
                 Callback<Found> done) {
  (local.*Question::kAskLocally)(queries, [queries, done = std::move(done)](const auto& outcomes) mutable {
    Found found;
    for (std::size_t i = 0; i < queries.size(); ++i) {
      if (outcomes[i]) found.emplace(Question::where(queries[i]), Question::answer(*outcomes[i]));
    }
    done(std::move(found));
  });
}

template <typename Question, typename Found = LeaderQueries::Answers<typename Question::Answer>>
void ask_peer(Peers& peers, NodeId node, const std::vector<typename Question::Query>& queries,
              Callback<Found> done) {
  typename Question::Request request;
  for (const auto& query : queries) {
    auto& out = *request.add_queries();
    out.set_topic(Question::where(query).topic);
    out.set_partition(Question::where(query).partition);
    Question::encode(query, out);
  }
  peers.call(node, request, Rights::unlimited(),
             [queries, done = std::move(done)](const NodeReply& reply) mutable {
               Found found;
               if (reply && Question::parts(**reply).size() == std::ssize(queries)) {
                 for (auto query = queries.begin(); const auto& part : Question::parts(**reply)) {
                   if (!part.has_error()) found.emplace(Question::where(*query), Question::answer(part));
                   ++query;
                 }
               }
               done(std::move(found));
             });
}

}  // namespace

template <typename Question>
void LeaderQueries::ask(const std::vector<typename Question::Query>& queries,
                        Callback<Answers<typename Question::Answer>> done) const {
  using Found = Answers<typename Question::Answer>;
  std::map<NodeId, std::vector<typename Question::Query>> by_leader;
  for (const auto& query : queries) by_leader[catalog_.leader_of(Question::where(query))].push_back(query);
  const auto ask_leader = [this](const auto& share, Callback<Found> answered) {
    const auto& [leader, its_queries] = share;
    leader == self_ ? ask_locally<Question, Found>(local_, its_queries, std::move(answered))
                    : ask_peer<Question, Found>(peers_, leader, its_queries, std::move(answered));
  };
  gather<Found>(by_leader, ask_leader, [done = std::move(done)](std::vector<Found> shares) mutable {
    Found all;
    for (Found& share : shares) all.merge(share);
    done(std::move(all));
  });
}

void LeaderQueries::find_offsets(const std::vector<TopicPartition>& partitions, OffsetQuery::Target target,
                                 Callback<Answers<Offset>> done) const {
  std::vector<OffsetQuery> queries;
  queries.reserve(partitions.size());
  for (const TopicPartition& where : partitions)
    queries.push_back({.partition = {where}, .target = target, .isolation = Isolation::kReadCommitted});
  ask<OffsetQuestion>(queries, std::move(done));
}

void LeaderQueries::count_records(const std::vector<CountQuery>& queries,
                                  Callback<Answers<RecordCount>> done) const {
  ask<CountQuestion>(queries, std::move(done));
}

}  // namespace baton::broker
