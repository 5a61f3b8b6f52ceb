// Admin's calls about the records of partitions, which go to their leaders.
#include <baton/admin.h>

#include "client/admin/blocking_cluster.h"
#include "client/net/leaders.h"
#include "client/net/rpc.h"

namespace baton {
namespace client {
namespace {

struct OffsetIn {
  TopicPartition where;
  Offset offset;
};

// Turns each of `asked` into a Question, waits for `ask(cluster, questions, done)`, and throws the first
// failure.
template <typename Question, typename Answer>
std::map<TopicPartition, Answer> await_answers(BlockingCluster& blocking, const auto& asked,
                                               const auto& ask) {
  std::vector<Question> questions;
  for (const auto& [where, what] : asked) questions.push_back({where, what});
  const auto answers = blocking.run<std::vector<Result<Answer>>>(
      [&](Cluster& cluster, auto done) { return ask(cluster, questions, std::move(done)); });
  std::map<TopicPartition, Answer> by_partition;
  for (std::size_t index = 0; index < answers.size(); ++index)
    by_partition.emplace(questions[index].where, value_or_raise(answers[index]));
  return by_partition;
}

void add_cut(v1::DeleteRecordsRequest& request, const OffsetIn& cut) {
  set_partition(*request.add_cuts(), cut.where).set_before_offset(cut.offset);
}

void add_count(v1::CountRecordsRequest& request, const OffsetIn& start) {
  set_partition(*request.add_queries(), start.where).set_offset(start.offset);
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

std::map<TopicPartition, Offset> Admin::delete_records(const std::map<TopicPartition, Offset>& before) {
  return client::await_answers<client::OffsetIn, Offset>(
      cluster(), before, [this](Cluster& view, const auto& cuts, auto done) {
        return client::ask_about_each<Offset>(
            view, rpc::kDeleteRecords, cuts, cluster().deadline(), client::add_cut,
            [](const v1::DeleteRecordsResponse& response) -> const auto& { return response.results(); },
            [](const v1::RecordCutResult& result) { return result.start_offset(); }, std::move(done));
      });
}

std::map<TopicPartition, RecordCount> Admin::count_records(const std::map<TopicPartition, Offset>& from) {
  return client::await_answers<client::OffsetIn, RecordCount>(
      cluster(), from, [this](Cluster& view, const auto& starts, auto done) {
        return client::ask_about_each<RecordCount>(
            view, rpc::kCountRecords, starts, cluster().deadline(), client::add_count,
            [](const v1::CountRecordsResponse& response) -> const auto& { return response.counts(); },
            client::read_count, std::move(done));
      });
}

std::map<TopicPartition, OffsetAndTimestamp> Admin::list_offsets(
    const std::map<TopicPartition, OffsetSpec>& specs) {
  return client::await_answers<client::OffsetLookup, OffsetAndTimestamp>(
      cluster(), specs, [this](Cluster& view, const auto& lookups, auto done) {
        return client::list_offsets(view, lookups, cluster().deadline(), std::move(done));
      });
}

}  // namespace baton
