#include "broker/api/api.h"
#include "broker/api/permitted.h"
#include "broker/broker.h"

namespace baton::broker {

using enum AclOperation;

void Api::new_producer_id(Callback<Result<ProducerId>> done) const {
  if (!is_refused(rights_.to_get_producer_id(), done)) broker_->new_producer_id(std::move(done));
}

// Sessions outlast changes to the rules, so they check each batch and each read themselves.
std::shared_ptr<ProduceSession> Api::open_produce_session(std::shared_ptr<Executor> loop) const {
  return broker_->open_produce_session(std::move(loop), rights_);
}

std::shared_ptr<FetchSession> Api::open_fetch_session(std::shared_ptr<Executor> loop) const {
  return broker_->open_fetch_session(std::move(loop), rights_);
}

Result<std::shared_ptr<Feed>> Api::open_feed(std::shared_ptr<Executor> loop,
                                             std::function<void()> on_news) const {
  BATON_TRY(rights_.to_replicate());
  return broker_->open_feed(std::move(loop), std::move(on_news));
}

void Api::list_offsets(std::vector<OffsetQuery> queries, Callback<Each<FoundOffset>> done) const {
  Refusals refusals(queries, [this](const OffsetQuery& query) {
    return rights_.on_topic(kDescribe, query.partition.where.topic);
  });
  broker_->list_offsets(std::move(queries), std::move(refusals).before(std::move(done)));
}

Api::Each<storage::EpochEnd> Api::find_epoch_ends(std::vector<EpochQuery> queries) const {
  const Refusals refusals(queries, [this](const EpochQuery& query) {
    return rights_.on_topic(kDescribe, query.partition.where.topic);
  });
  return refusals.merged(broker_->find_epoch_ends(queries));
}

void Api::count_records(std::vector<CountQuery> queries, Callback<Each<RecordCount>> done) const {
  Refusals refusals(
      queries, [this](const CountQuery& query) { return rights_.on_topic(kDescribe, query.where.topic); });
  broker_->count_records(std::move(queries), std::move(refusals).before(std::move(done)));
}

void Api::delete_records(std::vector<RecordCut> cuts, Callback<Each<Offset>> done) const {
  Refusals refusals(cuts,
                    [this](const RecordCut& cut) { return rights_.on_topic(kDelete, cut.where.topic); });
  broker_->delete_records(std::move(cuts), std::move(refusals).before(std::move(done)));
}

}  // namespace baton::broker
