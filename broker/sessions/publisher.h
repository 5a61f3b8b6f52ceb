#pragma once

#include "broker/peers/peers.h"
#include "broker/sessions/produce_session.h"

namespace baton::broker {

// A producer inside the node, for clients that know nothing of leaders. It takes each batch to its
// partition's leader, and retries as long as that cannot store a record twice. Thread-safe, and no call
// blocks.
struct Publisher {
  // Call it on `loop`, where `done` runs too. If one record is unfit, the publication fails as a whole, and
  // nothing is stored. Otherwise each record has its outcome once it is committed.
  void publish(Publication publication, const Rights& rights, std::shared_ptr<Executor> loop,
               Callback<Result<Each<Stored>>> done) const;

  NodeId self;
  const Catalog& catalog;
  Peers& peers;
  const ProduceSession::Dependencies& local;
};

}  // namespace baton::broker
