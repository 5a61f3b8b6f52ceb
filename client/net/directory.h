#pragma once

#include <baton/metadata.h>

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "base/clock.h"

namespace baton::client {

// The nodes that a client knows of, and the order in which to ask them. No I/O.
//
// An entry point is an address that the application named, or a live node. One that has lately failed to
// answer, or that the others have given up on, is a suspect and comes last.
class Directory {
 public:
  explicit Directory(std::vector<std::string> brokers) : brokers_(std::move(brokers)) {}

  // Takes in the live nodes of an answer.
  void learn(std::map<NodeId, Node> live);
  // Null unless the last answer listed it.
  const Node* find(NodeId id) const;
  bool is_live(const Node& node) const;
  const std::map<NodeId, Node>& live() const { return live_; }
  // Whether any answer has listed more than one node.
  bool is_cluster() const { return is_cluster_; }
  // Whether there is another entry point to turn to.
  bool has_alternatives() const { return is_cluster_ || brokers_.size() > 1; }

  // Every entry point, the best first: the favourite, unless it has been doubted since the last call.
  std::vector<Node> entry_points();
  // Each entry point in turn, whatever the favourite is. It avoids suspects and the address `except`.
  Node next_witness(const std::string& except);

  void on_answer(const Node& node);
  void on_silence(const Node& node);
  // The favourite's answer did not help, so the next question should go elsewhere.
  void doubt() { doubted_ = true; }

 private:
  std::vector<Node> all() const;
  bool is_suspect(const Node& node) const;

  std::vector<std::string> brokers_;
  std::map<NodeId, Node> live_;
  bool is_cluster_ = false;

  // By address.
  std::map<std::string, Instant> suspect_until_;
  std::string favourite_;
  bool doubted_ = false;
  std::size_t witness_turn_ = 0;
};

}  // namespace baton::client
