#pragma once

#include <baton/producer.h>

#include "client/producer/sender.h"

namespace baton::client {

// A transactional producer's calls to coordinators. Each waits on the caller's thread, and retries until
// `deadline`. Those that yield a new identity pass it to the sender.
class TransactionCalls {
 public:
  // All three must outlive this.
  TransactionCalls(const ProducerOptions& options, Loop& loop, Sender& sender)
      : options_(options), loop_(loop), sender_(sender) {}

  Status init(Instant deadline);
  // Fails if any of the offsets does.
  Status add_offsets(const Offsets& offsets, const ConsumerGroupMetadata& group, Instant deadline);
  Status commit(Instant deadline) { return end(/*is_commit=*/true, deadline); }
  Status abort(Instant deadline);

 private:
  Status end(bool is_commit, Instant deadline);
  template <typename Request, typename Response>
  Status ask_for_identity(Method<Request, Response> method, const Request& request, Instant deadline);
  void identify(v1::TransactionalProducer& producer) const;

  const ProducerOptions& options_;
  Loop& loop_;
  Sender& sender_;
  ProducerIdentity identity_;
};

}  // namespace baton::client
