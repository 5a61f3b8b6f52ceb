#pragma once

#include <map>
#include <vector>

#include "client/net/cluster.h"
#include "client/queues/job_board.h"

namespace baton::v1 {
class Delivery;
class WorkRequest;
class WorkResponse;
}  // namespace baton::v1

namespace baton::client {

// A worker's streams, one to each live node. They carry the board's wishes and acknowledgements out, and jobs
// in. Every node is asked for jobs, so the worker need not know which node leads what. Use and destroy it on
// its loop.
class WorkStreams {
 public:
  // The references must outlive it.
  WorkStreams(Loop& loop, const QueueConsumerOptions& options, std::vector<std::string> topics,
              JobBoard& board);
  ~WorkStreams();

  void start() { find_nodes(); }
  // Sends what the board has. Unless it `is_urgent`, an acknowledgement waits a moment for a wish to go with.
  void send(bool is_urgent = false);
  // Ends the streams, and calls back once the nodes have seen that, or at the deadline.
  void close(Instant deadline, Callback<void> done);

 private:
  struct Receive {
    std::size_t count = 0;
    Instant sent;
  };

  struct Link {
    Node node;
    Stream<v1::WorkRequest> stream{};
    // What is unanswered, by the request's id.
    std::map<std::uint64_t, std::vector<JobAcknowledgement>> acknowledging{};
    std::map<std::uint64_t, Receive> receiving{};
    Pending watch{};
  };

  void find_nodes();
  void find_nodes_after(Millis delay);
  void on_nodes(const Result<TopicLookups>& topics);
  void open(const Node& node);
  void write(Link& link, std::vector<JobAcknowledgement> acknowledgements, std::size_t jobs);
  std::size_t jobs_to_ask(const Link& link, std::size_t wanted) const;
  const Link* link_for(const JobAcknowledgement& acknowledgement) const;

  void on_response(NodeId node, v1::WorkResponse& response);
  void on_acknowledged(Link& link, const v1::WorkResponse& response);
  Status on_received(Link& link, v1::WorkResponse& response);
  Status take_delivery(NodeId node, v1::Delivery& delivery);
  void on_failure(NodeId node, const Failure& why);
  void reroute(JobAcknowledgement acknowledgement);
  void give_up(const Failure& failure);
  void tend_later();

  const QueueConsumerOptions& options_;
  const std::vector<std::string> topics_;
  const std::string worker_id_;
  JobBoard& board_;
  Cluster cluster_;

  std::map<NodeId, Link> links_;
  std::size_t leader_count_ = 1;
  std::uint64_t last_request_ = 0;
  std::vector<JobAcknowledgement> awaiting_leader_;
  std::vector<JobAcknowledgement> rerouted_;
  Backoff backoff_;
  Callback<void> on_closed_;
  bool is_closing_ = false;

  Pending finding_;
  Instant next_finding_ = kNever;
  Pending finding_timer_;
  Pending linger_;
  Pending tending_;
  Pending closing_;
};

}  // namespace baton::client
