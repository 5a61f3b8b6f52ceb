#pragma once

#include <map>
#include <vector>

#include "base/server/gather.h"
#include "broker/metadata/roster.h"

namespace baton::broker {

inline std::vector<NodeId> self_and_serving(const Roster& roster, NodeId self) {
  std::vector<NodeId> nodes{self};
  for (const auto& [node, live] : roster.nodes) {
    if (node != self && roster.is_serving(node)) nodes.push_back(node);
  }
  return nodes;
}

// Calls `ask(node, callback)` for each node, and then `done` with all their answers.
template <typename Answer, typename Ask>
void ask_nodes(const std::vector<NodeId>& nodes, const Ask& ask,
               std::type_identity_t<Callback<std::map<NodeId, Result<Answer>>>> done) {
  gather<Result<Answer>>(nodes, ask,
                         [nodes, done = std::move(done)](std::vector<Result<Answer>> answers) mutable {
                           std::map<NodeId, Result<Answer>> by_node;
                           for (std::size_t i = 0; i < nodes.size(); ++i)
                             by_node.emplace(nodes[i], std::move(answers[i]));
                           done(std::move(by_node));
                         });
}

}  // namespace baton::broker
