#pragma once

#include <baton/producer.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "client/net/cluster.h"
#include "client/producer/window.h"

namespace baton::client {

// A partition's batches, as a link sees them.
class BatchSource {
 public:
  virtual ~BatchSource() = default;

  virtual const TopicPartition& where() const = 0;
  // Its turn has come. Nothing if it no longer has anything to send.
  virtual std::optional<Window::Sending> take_turn() = 0;
  // Follows every turn, once the request has been written. It may now ask for another.
  virtual void end_turn() = 0;
  virtual void on_answer(Window::BatchId id, Result<Placement> answer) = 0;
  virtual void on_no_answer(Window::BatchId id, const Failure& why) = 0;
};

// The produce stream to one node. It fills each request with one batch from each partition that is waiting,
// and keeps a few requests in flight. While it is busy, batches grow. Used on the cluster's loop.
class Link {
 public:
  // `on_loss` hears of records that the node refused under Acks::kNone, when they already count as delivered.
  Link(Cluster& cluster, Node node, const ProducerOptions& options,
       std::function<void(const Failure&)> on_loss);

  const Node& node() const { return node_; }
  void ask_for_turn(BatchSource& source);
  // Reports once the node has read all that was sent, or the stream has broken.
  void confirm_receipt(std::function<void()> done);

 private:
  struct Part {
    BatchSource* source;
    Window::BatchId batch;
  };
  struct Request {
    std::uint64_t id;
    std::vector<Part> parts;
  };

  void pump();
  void send_request();
  void write(v1::ProduceRequest& request);
  void watch_progress();
  void on_written();
  void on_response(const v1::ProduceResponse& response);
  void on_broken(const Failure& why);
  Request take_answered();

  Cluster& cluster_;
  Node node_;
  Acks acks_;
  std::optional<std::string> transactional_id_;
  std::size_t max_in_flight_;
  std::function<void(const Failure&)> on_loss_;

  std::deque<BatchSource*> waiting_;
  std::deque<Request> in_flight_;
  std::uint64_t next_id_ = 1;
  std::function<void()> on_receipt_;

  Stream<v1::ProduceRequest> stream_;
  Pending pump_;
  Pending timeout_;
  Pending liveness_;
};

}  // namespace baton::client
