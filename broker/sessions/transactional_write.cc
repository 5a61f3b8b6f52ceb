#include "broker/sessions/transactional_write.h"

#include <utility>

namespace baton::broker {

std::optional<coordinator::AddPartitionsRequest> TransactionalWrite::question(
    const PartitionTable& partitions, const Rights& rights) {
  const ProducerTransaction& transaction = request_.transaction;
  if (!transaction.transactional_id || !check_rights(rights)) return std::nullopt;
  coordinator::AddPartitionsRequest question{.transactional_id = *transaction.transactional_id,
                                             .verify_only = transaction.verify_only};
  // A batch that is passed over here gets its error from the append.
  for (std::size_t index = 0; index < request_.batches.size(); ++index) {
    const ProducedBatch& batch = request_.batches[index];
    const std::optional<coordinator::ProducerIdentity> producer = producer_of(index);
    if (!producer || (!asked_.empty() && producer != question.producer) || is_internal_topic(batch.topic) ||
        !rights.allows(AclOperation::kWrite, ResourceType::kTopic, batch.topic))
      continue;
    const auto topic = partitions.find_topic(batch.topic);
    const auto partition = topic ? (*topic)->partition(batch.partition).value_or(nullptr) : nullptr;
    if (!partition || partition->role().duty != Partition::Duty::kLead) {
      unled_.insert(index);
      continue;
    }
    if (partition->log().has_open_transaction(producer->id, producer->epoch)) continue;
    asked_.insert(index);
    question.producer = *producer;
    question.partitions.push_back({{partition->topic().name, batch.partition}, partition->topic().id});
  }
  return asked_.empty() ? std::nullopt : std::optional(std::move(question));
}

// Producers know only some codes in the answer to a write, and retry the last of these whatever their age.
void TransactionalWrite::note_answer(Result<TransactionNumber> answer) {
  answer_ = std::move(answer);
  if (answer_) return;
  ErrorCode& code = answer_.error().code;
  if (code == ErrorCode::kProducerFenced) code = ErrorCode::kInvalidProducerEpoch;
  if (is_retriable(code)) code = ErrorCode::kNotEnoughReplicas;
}

std::optional<ProducerStamp> TransactionalWrite::missing_stamp(std::size_t index) const {
  const ProducerTransaction& transaction = request_.transaction;
  if (index < first_plain_ || !transaction.transactional_id) return std::nullopt;
  return ProducerStamp{
      .id = transaction.producer.id, .epoch = transaction.producer.epoch, .is_transactional = true};
}

Result<TransactionNumber> TransactionalWrite::admit(std::size_t index, const Rights& rights) const {
  BATON_TRY(check_rights(rights));
  if (unled_.contains(index))
    return fail(ErrorCode::kNotLeaderOrFollower, "this node did not lead the partition");
  return asked_.contains(index) ? answer_ : kNoTransaction;
}

std::optional<coordinator::ProducerIdentity> TransactionalWrite::producer_of(std::size_t index) const {
  if (index >= first_plain_) return request_.transaction.producer;
  const Result<BatchHeaderView> header = BatchHeaderView::parse(request_.batches[index].bytes);
  if (!header || !header->is_transactional()) return std::nullopt;
  return {{header->producer_id(), header->producer_epoch()}};
}

Status TransactionalWrite::check_rights(const Rights& rights) const {
  if (const auto& id = request_.transaction.transactional_id)
    return rights.on_transactional_id(AclOperation::kWrite, *id);
  return fail(ErrorCode::kTransactionalIdAuthorizationFailed,
              "a transactional batch needs a transactional id");
}

}  // namespace baton::broker
