#include "tests/coordinator/simulated_node.h"

#include <stdexcept>

#include "base/server/log.h"
#include "proto/consumer_protocol.h"

namespace baton::test {

SimulatedNode::SimulatedNode() { log::set_level(log::Level::kError); }

void SimulatedNode::open() {
  auto opened = coordinator::Coordinator::open(store_folder(), options, topics, dependencies());
  if (!opened) throw std::runtime_error(opened.error().describe());
  coordinator_ = std::move(*opened);
  coordinator_->runtime().become_leader(0, ++epoch_);
}

void SimulatedNode::start() {
  open();
  settle();
}

void SimulatedNode::restart() {
  stop();
  start();
}

void SimulatedNode::settle() {
  while (groups_thread.run_ready() || blocking_thread.run_ready()) {
  }
}

void SimulatedNode::advance(Millis time) {
  const Instant limit = groups_thread.now() + time;
  settle();
  while (groups_thread.advance_towards(limit)) settle();
}

coordinator::JoinRequest consumer_join(std::string group_id, std::string client_id,
                                       std::vector<std::string> topics) {
  return {.group_id = std::move(group_id),
          .client_id = std::move(client_id),
          .client_host = "192.0.2.1",
          .session_timeout = std::chrono::seconds(10),
          .rebalance_timeout = std::chrono::seconds(30),
          .protocol_type = std::string(kConsumerProtocolType),
          .protocols = {{"range", encode_subscription({.topics = std::move(topics)})}},
          .supports_member_id_required = false};
}

}  // namespace baton::test
