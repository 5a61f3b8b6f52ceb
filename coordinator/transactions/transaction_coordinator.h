#pragma once

#include <filesystem>
#include <memory>
#include <utility>

#include "coordinator/options.h"
#include "coordinator/ports.h"
#include "coordinator/runtime/runtime.h"
#include "coordinator/transactions/api.h"

namespace baton::coordinator {

// Serves the transactional ids whose partitions of __transaction_state this node leads. Each partition's ids
// are a TransactionShard, which the Runtime drives.
//
// Thread-safe, and no call blocks. Besides what api.h and the Runtime list, any request fails with
// kInvalidRequest if the id is empty, too long or not UTF-8.
class TransactionCoordinator {
 public:
  // `folder` and `dependencies` are the Runtime's. `topics` must outlive the coordinator.
  static Result<std::unique_ptr<TransactionCoordinator>> open(const std::filesystem::path& folder,
                                                              const TransactionOptions& options,
                                                              const TopicCatalog& topics,
                                                              WriteMarkers write_markers,
                                                              const Runtime::Dependencies& dependencies);

  // For changes of leadership, and for stopping.
  Runtime& runtime() { return *runtime_; }

  // The partition of __transaction_state that holds the id. Fails with kNotCoordinator until that topic
  // exists.
  Result<PartitionIndex> partition_of(std::string_view id) const;

  // Takes any request about one id.
  template <typename Request>
  void submit(Request request, ReplyCallback<Request> done);
  // Lists the ids of this node only.
  void submit(ListTransactionsRequest request, ReplyCallback<ListTransactionsRequest> done);

 private:
  TransactionCoordinator(const TransactionOptions& options, const TopicCatalog& topics,
                         WriteMarkers write_markers)
      : options_(options), topics_(topics), write_markers_(std::move(write_markers)) {}

  void announce(const Decision& decision);

  const TransactionOptions options_;
  const TopicCatalog& topics_;
  const WriteMarkers write_markers_;
  std::unique_ptr<Runtime> runtime_;
};

}  // namespace baton::coordinator
