#include "client/producer/transaction_calls.h"

#include <utility>

#include "client/consumer/group_offsets.h"
#include "client/net/metadata_lag.h"
#include "client/net/rpc.h"

namespace baton::client {
namespace {

void add_offset(const TopicPartition& where, const OffsetAndMetadata& value,
                const ConsumerGroupMetadata& group, v1::CommitOffsetsRequest& request) {
  Commit::Entry entry{where, value};
  if (const auto id = group.topic_ids.find(where); id != group.topic_ids.end())
    entry.topic_id = TopicId::from_bytes(id->second).value_or(TopicId{});
  write_commit(entry, *request.add_offsets());
}

}  // namespace

template <typename Request, typename Response>
Status TransactionCalls::ask_for_identity(Method<Request, Response> method, const Request& request,
                                          Instant deadline) {
  return await<void>(loop_, [&](Callback<void> done) {
    auto on_answer = [this, done = std::move(done)](const Result<Response>& response) {
      const Status status = outcome_of(response);
      if (status) {
        const v1::TransactionalProducer& next = response->producer();
        identity_ = {next.producer_id(), static_cast<std::int16_t>(next.producer_epoch())};
        sender_.set_identity(identity_);
      }
      done(status);
    };
    return sender_.cluster().call_transaction_coordinator(*options_.transactional_id, method, request,
                                                          deadline, std::move(on_answer));
  });
}

Status TransactionCalls::init(Instant deadline) {
  v1::InitTransactionsRequest request;
  request.set_transactional_id(*options_.transactional_id);
  request.set_timeout_ms(static_cast<std::int32_t>(options_.transaction_timeout->count()));
  if (identity_.id != kNoProducer) identify(*request.mutable_previous());
  return ask_for_identity(rpc::kInitTransactions, request, deadline);
}

Status TransactionCalls::add_offsets(const Offsets& offsets, const ConsumerGroupMetadata& group,
                                     Instant deadline) {
  v1::CommitOffsetsRequest request;
  request.set_group(group.group);
  identify(*request.mutable_transaction());
  if (group.generation >= 0) {
    auto& member = *request.mutable_member();
    member.set_member_id(group.member_id);
    member.set_generation(group.generation);
    if (group.instance_id) member.set_instance_id(*group.instance_id);
  }
  for (const auto& [where, value] : offsets) add_offset(where, value, group, request);

  const auto response = await<v1::CommitOffsetsResponse>(loop_, [&](auto done) {
    return commit_offsets(sender_.cluster(), request, deadline, std::move(done));
  });
  BATON_TRY(outcome_of(response));
  BATON_TRY(check_answer_count(response->offsets_size(), offsets.size()));
  for (int index = 0; const auto& [where, value] : offsets) {
    if (const Status stored = status_of(response->offsets(index++)); !stored)
      return fail(stored.error().code, "{}: {}", to_string(where), stored.error().message);
  }
  return {};
}

Status TransactionCalls::abort(Instant deadline) {
  Status ended = end(/*is_commit=*/false, deadline);
  // The id has expired while the producer was idle, so there is no transaction to abort.
  if (!ended && ended.error().code == ErrorCode::kInvalidProducerIdMapping) return init(deadline);
  return ended;
}

Status TransactionCalls::end(bool is_commit, Instant deadline) {
  v1::EndTransactionRequest request;
  identify(*request.mutable_producer());
  request.set_commit(is_commit);
  return ask_for_identity(rpc::kEndTransaction, request, deadline);
}

void TransactionCalls::identify(v1::TransactionalProducer& producer) const {
  producer.set_transactional_id(*options_.transactional_id);
  producer.set_producer_id(identity_.id);
  producer.set_producer_epoch(identity_.epoch);
}

}  // namespace baton::client
