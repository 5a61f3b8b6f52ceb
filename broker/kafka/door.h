#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "base/result.h"
#include "broker/net/server.h"

namespace baton::broker {

class DoorContext;

namespace kafka_door {
struct SharedState;
}  // namespace kafka_door

// Kafka's protocol on all its listeners, of which there may be none. Destroy it before stopping the broker:
// that closes the ports and every connection.
class KafkaDoor {
 public:
  // Opens the ports that the broker's settings name. Connections wait until serve(), so that the node can
  // announce its endpoints first.
  static Result<std::unique_ptr<KafkaDoor>> open(const DoorContext& context, std::size_t max_descriptors);
  ~KafkaDoor();

  // With the ports that were bound.
  const std::vector<Listener>& listeners() const { return server_->listeners(); }

  void serve();

 private:
  explicit KafkaDoor(const DoorContext& context);

  std::unique_ptr<kafka_door::SharedState> shared_;
  std::unique_ptr<net::Server> server_;
};

}  // namespace baton::broker
