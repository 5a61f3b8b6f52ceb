#pragma once

#include <functional>
#include <map>

#include "broker/api/api.h"
#include "broker/sessions/fetch_session.h"
#include "broker/sessions/produce_session.h"

namespace baton::v1 {
class SearchRecordsRequest;
class SearchRecordsResponse;
}  // namespace baton::v1

namespace baton::broker {

class Feed;

// Writing, reading and deleting records.
class RecordsApi : ApiArea {
 public:
  using ApiArea::ApiArea;

  void new_producer_id(Callback<Result<ProducerId>> done) const;
  std::shared_ptr<ProduceSession> open_produce_session(std::shared_ptr<Executor> loop) const;
  std::shared_ptr<FetchSession> open_fetch_session(std::shared_ptr<Executor> loop) const;
  Result<std::shared_ptr<Feed>> open_feed(std::shared_ptr<Executor> loop,
                                          std::function<void()> on_news) const;
  void list_offsets(std::vector<OffsetQuery> queries, Callback<Each<FoundOffset>> done) const;
  Each<storage::EpochEnd> find_epoch_ends(std::vector<EpochQuery> queries) const;
  void count_records(std::vector<CountQuery> queries, Callback<Each<RecordCount>> done) const;
  void delete_records(std::vector<RecordCut> cuts, Callback<Each<Offset>> done) const;
  // The rest reach partitions wherever they are led.

  // Call it on `loop`, where `done` runs too.
  void publish(Publication publication, std::shared_ptr<Executor> loop,
               Callback<Result<Each<Stored>>> done) const;
  void search(v1::SearchRecordsRequest request, Callback<Result<v1::SearchRecordsResponse>> done) const;
  // The first or last offsets. It leaves out the partitions without an answer.
  void find_offsets_anywhere(std::vector<TopicPartition> partitions, OffsetQuery::Target target,
                             Callback<std::map<TopicPartition, Offset>> done) const;
};

}  // namespace baton::broker
