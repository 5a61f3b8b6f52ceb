#include "broker/api/transactions_api.h"

#include <algorithm>
#include <utility>

#include "base/server/log.h"
#include "broker/api/groups_api.h"
#include "broker/api/permitted.h"
#include "broker/api/services.h"
#include "broker/metadata/producer_ids.h"
#include "broker/reading/record_queries.h"
#include "broker/transactions/transaction_router.h"

namespace baton::broker {
namespace {

using coordinator::ProducerIdentity;

template <typename Request>
void submit_with_spare_id(const Services& services, Request request,
                          Callback<Result<ProducerIdentity>> done) {
  services.producer_ids.next([&services, request = std::move(request),
                              done = std::move(done)](const Result<ProducerId>& id) mutable {
    if (!id)
      return done(
          fail(ErrorCode::kCoordinatorLoadInProgress, "cannot make a producer id: {}", id.error().message));
    request.spare_id = *id;
    services.transactions.submit(std::move(request), std::move(done));
  });
}

// Kafka's answers here have no room for a message.
template <typename T>
Callback<Result<T>> logging_limits(Callback<Result<T>> done) {
  return [done = std::move(done)](Result<T> outcome) mutable {
    const ErrorCode code = outcome ? ErrorCode::kNone : outcome.error().code;
    if (code == ErrorCode::kPolicyViolation || code == ErrorCode::kInvalidTransactionTimeout)
      log::refusal("refusing a transactional producer: " + outcome.error().message);
    done(std::move(outcome));
  };
}

Status check_writable(const Rights& rights, const Catalog& catalog, const TopicPartition& where) {
  BATON_TRY(rights.on_topic(AclOperation::kWrite, where.topic));
  BATON_TRY(refuse_internal_topic(where.topic));
  BATON_ASSIGN(const TopicPtr topic, catalog.find(where.topic));
  if (topic->view) return fail(ErrorCode::kInvalidTopicException, "a view cannot be written to");
  return check_partition(*topic, where.partition);
}

coordinator::TransactionPartition partition_of_group(const Services& services, std::string_view group) {
  return {{std::string(kOffsetsTopic), services.groups.partition_of(group)}};
}

}  // namespace

void TransactionsApi::find_coordinator(std::string id, Callback<Result<NodeInfo>> done) const {
  if (is_refused(rights_.on_transactional_id(AclOperation::kDescribe, id), done) ||
      is_refused(api_.check_informed(), done))
    return;
  services_.transaction_router.find_coordinator(std::move(id), std::move(done));
}

void TransactionsApi::init_producer(coordinator::InitProducerRequest request,
                                    Callback<Result<ProducerIdentity>> done) const {
  if (is_refused(rights_.on_transactional_id(AclOperation::kWrite, request.transactional_id), done)) return;
  submit_with_spare_id(services_, std::move(request), logging_limits(std::move(done)));
}

void TransactionsApi::end(coordinator::EndTransactionRequest request,
                          Callback<Result<ProducerIdentity>> done) const {
  if (is_refused(rights_.on_transactional_id(AclOperation::kWrite, request.transactional_id), done)) return;
  if (request.needs_spare_id()) return submit_with_spare_id(services_, std::move(request), std::move(done));
  services_.transactions.submit(std::move(request), std::move(done));
}

void TransactionsApi::add_partitions(coordinator::AddPartitionsRequest request,
                                     Callback<Each<void>> done) const {
  const Status allowed = rights_.on_transactional_id(AclOperation::kWrite, request.transactional_id);
  Each<void> outcomes =
      outcome_of_each(request.partitions, [&](const coordinator::TransactionPartition& each) {
        return allowed ? check_writable(rights_, services_.catalog, each.where) : allowed;
      });
  if (!std::ranges::all_of(outcomes, &Status::has_value)) {
    std::ranges::replace_if(outcomes, &Status::has_value,
                            Status(fail(ErrorCode::kOperationNotAttempted, "another partition was refused")));
    return done(std::move(outcomes));
  }
  services_.transactions.submit(
      std::move(request),
      logging_limits<TransactionNumber>(
          [count = outcomes.size(), done = std::move(done)](const Result<TransactionNumber>& added) mutable {
            done(Each<void>(count, added ? Status() : std::unexpected(added.error())));
          }));
}

void TransactionsApi::add_group(coordinator::AddPartitionsRequest request, std::string_view group,
                                Callback<Status> done) const {
  if (is_refused(rights_.on_transactional_id(AclOperation::kWrite, request.transactional_id), done) ||
      is_refused(rights_.on_group(AclOperation::kRead, group), done))
    return;
  request.partitions = {partition_of_group(services_, group)};
  services_.transactions.submit(std::move(request),
                                [done = std::move(done)](const Result<TransactionNumber>& added) mutable {
                                  done(added ? Status() : std::unexpected(added.error()));
                                });
}

void TransactionsApi::commit_offsets(coordinator::AddPartitionsRequest transaction,
                                     coordinator::CommitRequest request,
                                     coordinator::ReplyCallback<coordinator::CommitRequest> done) const {
  if (is_refused(rights_.on_transactional_id(AclOperation::kWrite, transaction.transactional_id), done) ||
      is_refused(rights_.on_group(AclOperation::kRead, request.group_id), done))
    return;
  transaction.partitions = {partition_of_group(services_, request.group_id)};
  request.is_seek = false;
  request.transaction.producer_id = transaction.producer.id;
  auto commit = [api = api_, request = std::move(request),
                 done = std::move(done)](Result<TransactionNumber> number) mutable {
    // The caller would otherwise look for another coordinator of its group.
    if (!number && is_retriable(number.error().code))
      number.error().code = ErrorCode::kCoordinatorLoadInProgress;
    if (!number) return done(std::unexpected(number.error()));
    request.transaction.number = *number;
    api.groups().submit(std::move(request), std::move(done));
  };
  services_.transaction_router.add_partitions(std::move(transaction), std::move(commit));
}

void TransactionsApi::describe(std::string id,
                               Callback<Result<coordinator::TransactionDescription>> done) const {
  if (is_refused(rights_.on_transactional_id(AclOperation::kDescribe, id), done)) return;
  auto hide_topics = [rights = rights_,
                      done = std::move(done)](Result<coordinator::TransactionDescription> described) mutable {
    if (described) {
      std::erase_if(described->partitions, [&](const TopicPartition& where) {
        return !rights.allows(AclOperation::kDescribe, ResourceType::kTopic, where.topic);
      });
    }
    done(std::move(described));
  };
  services_.transactions.submit(coordinator::DescribeTransactionRequest{std::move(id)},
                                std::move(hide_topics));
}

void TransactionsApi::list_here(coordinator::ListTransactionsRequest request,
                                Callback<Result<Listed>> done) const {
  services_.transactions.submit(std::move(request), hiding_ids(std::move(done)));
}

void TransactionsApi::list_everywhere(const coordinator::ListTransactionsRequest& request,
                                      Callback<Result<Listed>> done) const {
  services_.transaction_router.list(request, hiding_ids(std::move(done)));
}

Callback<Result<TransactionsApi::Listed>> TransactionsApi::hiding_ids(Callback<Result<Listed>> done) const {
  return [rights = rights_, done = std::move(done)](Result<Listed> listed) mutable {
    if (listed) {
      std::erase_if(*listed, [&](const coordinator::TransactionDescription& each) {
        return !rights.allows(AclOperation::kDescribe, ResourceType::kTransactionalId, each.transactional_id);
      });
    }
    done(std::move(listed));
  };
}

// Whoever may write with the id could also abort by starting a producer.
void TransactionsApi::abort(coordinator::AbortTransactionRequest request, Callback<Status> done) const {
  if (is_refused(rights_.on_transactional_id(AclOperation::kWrite, request.transactional_id), done)) return;
  services_.transactions.submit(std::move(request), std::move(done));
}

void TransactionsApi::abort_in_partition(TopicPartition where, const Marker& marker,
                                         Callback<Status> done) const {
  if (is_refused(rights_.on_cluster(AclOperation::kAlter), done)) return;
  if (marker.is_commit)
    return done(fail(ErrorCode::kInvalidRequest, "only its producer can commit a transaction"));
  services_.transaction_router.abort_in_partition({{std::move(where)}, marker}, std::move(done));
}

void TransactionsApi::describe_producers(std::vector<TopicPartition> partitions,
                                         Callback<Each<std::vector<storage::ProducerState>>> done) const {
  Refusals refusals(partitions, [this](const TopicPartition& where) {
    return rights_.on_topic(AclOperation::kRead, where.topic);
  });
  services_.queries.describe_producers(std::move(partitions), std::move(refusals).before(std::move(done)));
}

void TransactionsApi::add_for_leader(coordinator::AddPartitionsRequest request,
                                     Callback<Result<TransactionNumber>> done) const {
  if (!is_refused(rights_.to_replicate(), done))
    services_.transactions.submit(std::move(request), std::move(done));
}

void TransactionsApi::write_markers(const std::vector<PlacedMarker>& markers,
                                    Callback<Result<std::vector<bool>>> done) const {
  if (!is_refused(rights_.to_replicate(), done)) services_.markers.write_here(markers, std::move(done));
}

}  // namespace baton::broker
