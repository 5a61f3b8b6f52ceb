#include "client/net/directory.h"

#include <algorithm>
#include <utility>

#include "client/net/loop.h"

namespace baton::client {
namespace {

constexpr Millis kSuspicion = std::chrono::seconds(10);

}  // namespace

void Directory::learn(std::map<NodeId, Node> live) {
  // A node that is cut off from the others may go on answering, with what it knew then.
  for (const auto& [id, node] : live_) {
    const bool was_named = std::ranges::count(brokers_, node.address) > 0;
    if (was_named && !live.contains(id)) suspect_until_[node.address] = kNever;
  }
  for (const auto& [id, node] : live) {
    const auto suspect = suspect_until_.find(node.address);
    if (suspect != suspect_until_.end() && suspect->second == kNever) suspect_until_.erase(suspect);
  }
  live_ = std::move(live);
  is_cluster_ = is_cluster_ || live_.size() > 1;
}

const Node* Directory::find(NodeId id) const {
  const auto found = live_.find(id);
  return found == live_.end() ? nullptr : &found->second;
}

bool Directory::is_live(const Node& node) const {
  const Node* known = find(node.id);
  return known != nullptr && *known == node;
}

std::vector<Node> Directory::entry_points() {
  std::vector<Node> nodes = all();
  auto first = std::ranges::find(nodes, favourite_, &Node::address);
  if (std::exchange(doubted_, false) && first != nodes.end()) ++first;
  std::ranges::rotate(nodes, first);
  std::ranges::stable_partition(nodes, [this](const Node& node) { return !is_suspect(node); });
  favourite_ = nodes.front().address;
  return nodes;
}

Node Directory::next_witness(const std::string& except) {
  std::vector<Node> nodes = all();
  const auto drop_if_any_remain = [&nodes](const auto& is_unfit) {
    if (!std::ranges::all_of(nodes, is_unfit)) std::erase_if(nodes, is_unfit);
  };
  drop_if_any_remain([&except](const Node& node) { return node.address == except; });
  drop_if_any_remain([this](const Node& node) { return is_suspect(node); });
  return nodes[witness_turn_++ % nodes.size()];
}

void Directory::on_answer(const Node& node) {
  favourite_ = node.address;
  const auto suspect = suspect_until_.find(node.address);
  if (suspect != suspect_until_.end() && suspect->second != kNever) suspect_until_.erase(suspect);
}

void Directory::on_silence(const Node& node) {
  std::erase_if(suspect_until_, [now = steady_now()](const auto& suspect) { return suspect.second <= now; });
  Instant& until = suspect_until_[node.address];
  until = std::max(until, deadline_after(kSuspicion));
}

std::vector<Node> Directory::all() const {
  std::vector<Node> nodes;
  for (const std::string& address : brokers_) nodes.push_back({kNoNode, address});
  // A single node's own address is only another name for one of those.
  if (!is_cluster_) return nodes;
  for (const auto& [id, node] : live_) {
    if (std::ranges::count(brokers_, node.address) == 0) nodes.push_back(node);
  }
  return nodes;
}

bool Directory::is_suspect(const Node& node) const {
  const auto found = suspect_until_.find(node.address);
  return found != suspect_until_.end() && steady_now() < found->second;
}

}  // namespace baton::client
