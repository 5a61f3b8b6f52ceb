#include "broker/api/records_api.h"

#include <utility>

#include "baton/v1/search.pb.h"
#include "broker/api/permitted.h"
#include "broker/api/services.h"
#include "broker/metadata/producer_ids.h"
#include "broker/peers/leader_queries.h"
#include "broker/replication/replica_manager.h"
#include "broker/search/record_search.h"
#include "broker/sessions/publisher.h"

namespace baton::broker {

void RecordsApi::new_producer_id(Callback<Result<ProducerId>> done) const {
  if (!is_refused(rights_.to_get_producer_id(), done)) services_.producer_ids.next(std::move(done));
}

// Sessions outlast changes to the rules, so they check each batch and each read themselves.
std::shared_ptr<ProduceSession> RecordsApi::open_produce_session(std::shared_ptr<Executor> loop) const {
  return std::make_shared<ProduceSession>(services_.produce, rights_, std::move(loop));
}

std::shared_ptr<FetchSession> RecordsApi::open_fetch_session(std::shared_ptr<Executor> loop) const {
  return std::make_shared<FetchSession>(services_.fetch, rights_, std::move(loop));
}

Result<std::shared_ptr<Feed>> RecordsApi::open_feed(std::shared_ptr<Executor> loop,
                                                    std::function<void()> on_news) const {
  BATON_TRY(rights_.to_replicate());
  return services_.replicas.open_feed(std::move(loop), std::move(on_news));
}

void RecordsApi::list_offsets(std::vector<OffsetQuery> queries, Callback<Each<FoundOffset>> done) const {
  Refusals refusals(queries, [this](const OffsetQuery& query) {
    return rights_.on_topic(AclOperation::kDescribe, query.partition.where.topic);
  });
  services_.queries.list_offsets(std::move(queries), std::move(refusals).before(std::move(done)));
}

Each<storage::EpochEnd> RecordsApi::find_epoch_ends(std::vector<EpochQuery> queries) const {
  const Refusals refusals(queries, [this](const EpochQuery& query) {
    return rights_.on_topic(AclOperation::kDescribe, query.partition.where.topic);
  });
  return refusals.merged(services_.queries.find_epoch_ends(queries));
}

void RecordsApi::count_records(std::vector<CountQuery> queries, Callback<Each<RecordCount>> done) const {
  Refusals refusals(queries, [this](const CountQuery& query) {
    return rights_.on_topic(AclOperation::kDescribe, query.where.topic);
  });
  services_.queries.count_records(std::move(queries), std::move(refusals).before(std::move(done)));
}

void RecordsApi::delete_records(std::vector<RecordCut> cuts, Callback<Each<Offset>> done) const {
  Refusals refusals(cuts, [this](const RecordCut& cut) {
    return rights_.on_topic(AclOperation::kDelete, cut.where.topic);
  });
  services_.queries.delete_records(std::move(cuts), std::move(refusals).before(std::move(done)));
}

void RecordsApi::publish(Publication publication, std::shared_ptr<Executor> loop,
                         Callback<Result<Each<Stored>>> done) const {
  Publisher{api_.node_id(), services_.catalog, services_.peers, services_.produce}.publish(
      std::move(publication), rights_, std::move(loop), std::move(done));
}

void RecordsApi::search(v1::SearchRecordsRequest request,
                        Callback<Result<v1::SearchRecordsResponse>> done) const {
  if (is_refused(rights_.on_topic(AclOperation::kRead, request.topic()), done)) return;
  services_.search.search(std::move(request), rights_, std::move(done));
}

void RecordsApi::find_offsets_anywhere(std::vector<TopicPartition> partitions, OffsetQuery::Target target,
                                       Callback<std::map<TopicPartition, Offset>> done) const {
  std::erase_if(partitions, [this](const TopicPartition& where) {
    return !rights_.allows(AclOperation::kDescribe, ResourceType::kTopic, where.topic);
  });
  services_.leaders.find_offsets(partitions, target, std::move(done));
}

}  // namespace baton::broker
