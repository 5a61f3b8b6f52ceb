#include "coordinator/transactions/transaction_coordinator.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "coordinator/groups/request_checks.h"
#include "coordinator/transactions/transaction_shard.h"
#include "proto/partitioner.h"

namespace baton::coordinator {
namespace {

constexpr Millis kLongestSweepInterval = std::chrono::minutes(1);

TransactionShard& transactions_of(const Runtime::MachineAccess& access) {
  return static_cast<TransactionShard&>(access.machine);
}

// The request's producer ids are sorted.
bool is_picked(const Transaction& transaction, const ListTransactionsRequest& request, const RE2& pattern) {
  const Transaction::Stored& stored = transaction.stored();
  return (request.states.empty() || std::ranges::count(request.states, stored.state) > 0) &&
         (request.producer_ids.empty() ||
          std::ranges::binary_search(request.producer_ids, stored.producer.id)) &&
         (!request.started_before ||
          (stored.start_time != kNoTimestamp && stored.start_time < *request.started_before)) &&
         (request.pattern.empty() || RE2::FullMatch(transaction.id(), pattern));
}

}  // namespace

Result<std::unique_ptr<TransactionCoordinator>> TransactionCoordinator::open(
    const std::filesystem::path& folder, const TransactionOptions& options, const TopicCatalog& topics,
    WriteMarkers write_markers, const Runtime::Dependencies& dependencies) {
  std::unique_ptr<TransactionCoordinator> coordinator(
      new TransactionCoordinator(options, topics, std::move(write_markers)));
  const auto make_shard = [self = coordinator.get(), room = std::make_shared<Budget>(options.max_ids)] {
    return std::make_unique<TransactionShard>(self->options_, self->topics_,
                                              std::bind_front(&TransactionCoordinator::announce, self), room);
  };
  const Runtime::Definition definition{.topic = std::string(kTransactionsTopic),
                                       .make_machine = make_shard,
                                       .sweep_interval = std::min(kLongestSweepInterval, options.id_expiry),
                                       .is_optional = true};
  BATON_ASSIGN(coordinator->runtime_, Runtime::open(folder, definition, dependencies));
  return coordinator;
}

Result<PartitionIndex> TransactionCoordinator::partition_of(std::string_view id) const {
  BATON_TRY(check_transactional_id(id));
  if (const std::optional<CatalogTopic> topic = topics_.find(kTransactionsTopic))
    return partition_for_group(id, topic->partition_count);
  return fail(ErrorCode::kNotCoordinator, "no node coordinates transactions yet; find the coordinator first");
}

template <typename Request>
void TransactionCoordinator::submit(Request request, ReplyCallback<Request> done) {
  const Result<PartitionIndex> partition = partition_of(request.transactional_id);
  if (!partition) return done(std::unexpected(partition.error()));
  runtime_->submit(*partition, Runtime::Urgency::kNormal,
                   [request = std::move(request),
                    done = std::move(done)](const Result<Runtime::MachineAccess>& access) mutable {
                     if (!access) return done(std::unexpected(access.error()));
                     transactions_of(*access).handle(std::move(request), std::move(done), access->step);
                   });
}

template void TransactionCoordinator::submit(AbortTransactionRequest, ReplyCallback<AbortTransactionRequest>);
template void TransactionCoordinator::submit(AddPartitionsRequest, ReplyCallback<AddPartitionsRequest>);
template void TransactionCoordinator::submit(DescribeTransactionRequest,
                                             ReplyCallback<DescribeTransactionRequest>);
template void TransactionCoordinator::submit(EndTransactionRequest, ReplyCallback<EndTransactionRequest>);
template void TransactionCoordinator::submit(InitProducerRequest, ReplyCallback<InitProducerRequest>);

void TransactionCoordinator::submit(ListTransactionsRequest request,
                                    ReplyCallback<ListTransactionsRequest> done) {
  auto pattern = std::make_unique<const RE2>(in_re2_syntax(request.pattern), RE2::Quiet);
  if (!pattern->ok()) {
    return done(fail(ErrorCode::kInvalidRegularExpression, "the pattern {} is not a regular expression: {}",
                     quote(request.pattern), printable(pattern->error())));
  }
  std::ranges::sort(request.producer_ids);
  using Listed = std::vector<TransactionDescription>;
  auto list = [request, pattern = std::make_shared<const decltype(pattern)>(std::move(pattern))](
                  const StateMachine& shard) {
    Listed picked;
    static_cast<const TransactionShard&>(shard).for_each([&](const Transaction& transaction) {
      if (is_picked(transaction, request, **pattern)) picked.push_back(transaction.describe());
    });
    return picked;
  };
  runtime_->describe_all<Listed>(std::move(list), [led = request.led_partitions, done = std::move(done)](
                                                      Result<std::vector<Listed>> shards) mutable {
    if (!shards) return done(std::unexpected(shards.error()));
    if (led && led != std::ssize(*shards))
      return done(fail(ErrorCode::kNotCoordinator, "the coordinators of transactions are changing"));
    Listed listed;
    for (Listed& shard : *shards) std::ranges::move(shard, std::back_inserter(listed));
    std::ranges::sort(listed, {}, &TransactionDescription::transactional_id);
    done(std::move(listed));
  });
}

void TransactionCoordinator::announce(const Decision& decision) {
  write_markers_(decision, [this, id = decision.transactional_id,
                            number = decision.marker.number](std::vector<TopicPartition> unmarked) {
    runtime_->notify(partition_of(id).value_or(0),
                     [id, number, unmarked = std::move(unmarked)](Runtime::MachineAccess access) mutable {
                       transactions_of(access).note_markers(id, number, std::move(unmarked), access.step);
                     });
  });
}

}  // namespace baton::coordinator
