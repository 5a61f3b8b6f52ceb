#include <set>

#include "base/text.h"
#include "broker/api/queues_api.h"
#include "broker/api/topics_api.h"
#include "broker/http/api_json.h"
#include "broker/http/api_pages.h"
#include "broker/http/receipts.h"

namespace baton::broker::http_door {
namespace {

constexpr json::IntegerRange kMaxJobs{1, 1000};
constexpr std::size_t kMaxReceivedTopics = 1000;
// A worker waits at one leader at a time, so that it is never given more jobs than it has asked for. With
// only one leader, the wait ends now and then just to see whether the client is still there.
constexpr Millis kWaitAtEachLeader{100};
constexpr Millis kWaitAtOnlyLeader{1000};

// One long poll for jobs. It lives on the client's loop.
class JobPoll : public std::enable_shared_from_this<JobPoll> {
 public:
  JobPoll(const Visit& visit, Reply done) : visit_(visit.shared_from_this()), done_(std::move(done)) {}

  void begin() {
    if (is_refused(read_body(), done_)) return;
    const auto& topics = request_.join().topics();
    QueueMember member{request_.join().worker(),
                       visit_->request.client_id,
                       visit_->client.address.host,
                       {topics.begin(), topics.end()}};
    visit_->api.queues().join(visit_->name, std::move(member), [self = shared_from_this()](auto membership) {
      self->visit_->client.loop->post([self, membership] {
        if (!membership) return self->done_(std::unexpected(membership.error()));
        self->membership_ = *membership;
        self->begin_round(Millis::zero());
      });
    });
  }

 private:
  Status read_body() {
    if (!is_utf8(visit_->name)) return fail(ErrorCode::kInvalidRequest, "a queue's name is UTF-8");
    BATON_ASSIGN(const json::Input body, parse_body(visit_->request));
    BATON_ASSIGN(const json::Members members, json::Members::of(body, {"topics", "max_jobs", "wait_ms"}));
    BATON_ASSIGN(const auto max_jobs, members.integer("max_jobs", kMaxJobs));
    BATON_ASSIGN(const auto wait, members.integer("wait_ms", kWaitMs));
    deadline_ = steady_now() + Millis(wait.value_or(0));
    request_.mutable_receive()->set_max_jobs(static_cast<std::int32_t>(max_jobs.value_or(1)));
    request_.mutable_receive()->set_form(v1::RECORD_FORM_BATCHES);

    BATON_ASSIGN(const auto named, members.array("topics", kMaxReceivedTopics));
    for (const json::Input& topic : named) {
      if (!topic.is_string()) return fail(ErrorCode::kInvalidRequest, "'topics' must hold names");
      request_.mutable_join()->add_topics(topic.get<std::string>());
    }
    if (!named.empty()) return {};
    BATON_ASSIGN(const std::vector<std::string> topics, visit_->api.queues().topics_of(visit_->name));
    for (const std::string& topic : topics) request_.mutable_join()->add_topics(topic);
    return {};
  }

  // A round asks each leader once. Each poll begins at another, so that none is starved.
  void begin_round(Millis longest_wait) {
    const auto roster = visit_->api.roster();
    std::set<NodeId> leaders;
    for (const std::string& name : request_.join().topics()) {
      const Result<TopicPtr> topic = visit_->api.topics().find(name);
      for (PartitionIndex index = 0; topic && index < (*topic)->partition_count; ++index)
        leaders.insert(roster->working_leader((*topic)->partition(index)));
    }
    leaders.erase(kNoNode);
    unasked_.assign(leaders.begin(), leaders.end());
    if (!unasked_.empty())
      std::ranges::rotate(unasked_,
                          unasked_.begin() + static_cast<int>(std::hash<Uuid>()(worker_) % unasked_.size()));
    wait_ = std::min(longest_wait, unasked_.size() == 1 ? kWaitAtOnlyLeader : kWaitAtEachLeader);
    round_ends_ = steady_now() + wait_;
    ask_next();
  }

  Millis time_until(Instant end) const {
    return std::max(std::chrono::ceil<Millis>(std::min(end, deadline_) - steady_now()), Millis::zero());
  }

  void ask_next() {
    if (visit_->client.has_left()) return respond(json::Output::array());
    if (unasked_.empty()) return end_round();
    const NodeId leader = unasked_.back();
    unasked_.pop_back();
    const Millis wait = time_until(steady_now() + wait_);
    request_.mutable_receive()->set_max_wait_ms(static_cast<std::int32_t>(wait.count()));
    visit_->ask(leader, request_, wait, [self = shared_from_this(), leader](const NodeReply& reply) {
      self->take(leader, take_response<v1::WorkResponse>(reply));
    });
  }

  void end_round() {
    if (steady_now() >= deadline_)
      return has_answer_ || last_failure_ ? respond(json::Output::array())
                                          : done_(std::unexpected(last_failure_.error()));
    // A round ends early if no leader answers.
    visit_->after(time_until(round_ends_), [self = shared_from_this()] { self->begin_round(Millis::max()); });
  }

  void take(NodeId leader, const Result<v1::WorkResponse>& response) {
    // A leader may have yet to hear of a new queue.
    if (!response && (is_retriable(response.error().code) || is_new_queue(response.error()))) {
      last_failure_ = fail(ErrorCode::kLeaderNotAvailable, "{}", response.error().message);
      return ask_next();
    }
    if (!response) return done_(std::unexpected(response.error()));
    has_answer_ = true;
    if (response->deliveries().empty()) return ask_next();

    json::Output jobs = json::Output::array();
    v1::WorkRequest unused = detached_request(visit_->name, worker_);
    for (const v1::Delivery& delivery : response->deliveries()) {
      if (is_refused(add_jobs(delivery, jobs, unused), done_)) return;
    }
    if (!visit_->client.has_left()) return respond(std::move(jobs));
    // They would otherwise wait for their locks to expire, and that would count as a failure.
    visit_->ask(leader, unused, Millis::zero(),
                [self = shared_from_this()](const NodeReply&) { self->respond(json::Output::array()); });
  }

  bool is_new_queue(const Failure& failure) const {
    return failure.code == ErrorCode::kGroupIdNotFound && visit_->api.queues().exists(visit_->name);
  }

  Status add_jobs(const v1::Delivery& delivery, json::Output& jobs, v1::WorkRequest& unused) const {
    const TopicId topic_id = Uuid::from_bytes(delivery.topic_id()).value_or(Uuid());
    int index = 0;
    return for_each_placed({delivery.topic(), delivery.partition()}, delivery.batches(),
                           [&](const PlacedRecord& record) {
                             if (index == delivery.delivery_counts_size()) return false;
                             const Receipt receipt{worker_, topic_id, record.partition, record.offset,
                                                   delivery.delivery_counts(index++)};
                             json::Output job = json::record_json(record);
                             job["delivery_count"] = receipt.delivery_count;
                             job["receipt"] = receipt.to_string();
                             jobs.push_back(std::move(job));
                             (*unused.add_acknowledgements() = acknowledgement_of(receipt, delivery.topic()))
                                 .set_type(v1::Acknowledgement::TYPE_UNUSED);
                             return true;
                           });
  }

  void respond(json::Output jobs) {
    membership_.reset();
    done_(json_response({{"jobs", std::move(jobs)},
                         {"lock_duration_ms", visit_->api.queues().lock_duration(visit_->name).count()}}));
  }

  const std::shared_ptr<const Visit> visit_;
  Reply done_;
  const Uuid worker_ = Uuid::random();
  v1::WorkRequest request_ = detached_request(visit_->name, worker_);
  Instant deadline_;
  std::shared_ptr<const void> membership_;

  std::vector<NodeId> unasked_;  // In this round.
  Millis wait_{};
  Instant round_ends_;
  bool has_answer_ = false;
  Status last_failure_;
};

}  // namespace

void receive_jobs(const Visit& visit, Reply done) {
  std::make_shared<JobPoll>(visit, std::move(done))->begin();
}

}  // namespace baton::broker::http_door
