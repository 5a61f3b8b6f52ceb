#include "client/net/leaders.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/text.h"
#include "client/net/rpc.h"

namespace baton::client {
namespace {

using Indexes = std::vector<std::size_t>;

// What the rounds of one ask_leaders() share.
struct Inquiry {
  Cluster& cluster;
  std::vector<TopicPartition> partitions;
  Instant deadline;
  LeaderExchange exchange;
  std::vector<Status> statuses;
  // The partitions without a final status.
  Indexes open;
  // Whether the cached metadata has been wrong.
  bool stale = false;
  Instant began = steady_now();
};

// Asks once about every open partition. Fails with a retriable cause if any stays open.
class Round : public Work {
 public:
  Round(std::shared_ptr<Inquiry> inquiry, Callback<void> done)
      : inquiry_(std::move(inquiry)), cluster_(inquiry_->cluster), done_(std::move(done)) {
    std::set<std::string> topics;
    for (const std::size_t index : inquiry_->open) {
      if (inquiry_->stale || leader_of(index) == nullptr) topics.insert(inquiry_->partitions[index].topic);
    }
    if (topics.empty()) {
      start_ = cluster_.loop().soon([this] { ask({}); });
      return;
    }
    start_ = cluster_.refresh({topics.begin(), topics.end()}, inquiry_->deadline,
                              [this](Result<TopicLookups> fresh) {
                                if (!fresh) return finish(done_, std::unexpected(std::move(fresh).error()));
                                ask(*fresh);
                              });
  }

 private:
  const Node* leader_of(std::size_t index) const {
    return cluster_.leader(inquiry_->partitions[index].topic, inquiry_->partitions[index].partition);
  }

  static Status check_exists(const TopicPartition& where, const TopicLookups& fresh) {
    const auto found = fresh.find(where.topic);
    if (found == fresh.end()) return {};
    BATON_TRY(found->second);
    if (where.partition >= 0 && where.partition < std::ssize((*found->second)->partitions)) return {};
    return fail(ErrorCode::kUnknownTopicOrPartition, "topic {} has no partition {}", quote(where.topic),
                where.partition);
  }

  void ask(const TopicLookups& fresh) {
    std::map<const Node*, Indexes> by_leader;
    for (const std::size_t index : inquiry_->open) {
      const TopicPartition& where = inquiry_->partitions[index];
      if (Status exists = check_exists(where, fresh); !exists) {
        if (is_missing_topic(exists.error()) && cluster_.may_be_lagging(inquiry_->began)) {
          exists.error().code = ErrorCode::kNotLeaderOrFollower;
        }
        settle(index, std::move(exists));
      } else if (const Node* leader = leader_of(index)) {
        by_leader[leader].push_back(index);
      } else {
        settle(index, fail(ErrorCode::kLeaderNotAvailable, "{} has no leader", to_string(where)));
      }
    }
    unanswered_ = by_leader.size();
    if (unanswered_ == 0) return end();
    const Instant deadline = std::min(inquiry_->deadline, deadline_after(cluster_.request_timeout()));
    for (const auto& [leader, indexes] : by_leader) {
      calls_.push_back(inquiry_->exchange(
          *leader, indexes, deadline,
          [this, asked = indexes](const Result<std::vector<Status>>& answer) { on_answer(asked, answer); }));
    }
  }

  void on_answer(const Indexes& asked, const Result<std::vector<Status>>& answer) {
    for (std::size_t position = 0; position < asked.size(); ++position) {
      Status status = answer ? (*answer)[position] : std::unexpected(answer.error());
      // A leader can lag behind the metadata, which alone decides whether a partition exists.
      if (!status && status.error().code == ErrorCode::kUnknownTopicOrPartition) {
        status.error().code = ErrorCode::kNotLeaderOrFollower;
      }
      settle(asked[position], std::move(status));
    }
    if (--unanswered_ == 0) end();
  }

  void settle(std::size_t index, Status status) {
    if (!status && Cluster::is_worth_retrying(status.error())) still_open_.push_back(index);
    inquiry_->statuses[index] = std::move(status);
  }

  void end() {
    inquiry_->open = std::move(still_open_);
    inquiry_->stale = true;
    finish(done_, inquiry_->open.empty() ? Status() : inquiry_->statuses[inquiry_->open.front()]);
  }

  std::shared_ptr<Inquiry> inquiry_;
  Cluster& cluster_;
  Callback<void> done_;
  Indexes still_open_;
  std::size_t unanswered_ = 0;
  Pending start_;
  std::vector<Pending> calls_;
};

void add_offset_query(v1::ListOffsetsRequest& request, const OffsetLookup& lookup) {
  v1::OffsetQuery& query = set_partition(*request.add_queries(), lookup.where);
  if (!lookup.topic_id.is_nil()) query.set_topic_id(std::string(lookup.topic_id.raw()));
  switch (lookup.spec.kind) {
    case OffsetSpec::Kind::kLatest:
      return query.set_landmark(v1::OffsetQuery::LANDMARK_LATEST);
    case OffsetSpec::Kind::kEarliest:
      return query.set_landmark(v1::OffsetQuery::LANDMARK_EARLIEST);
    case OffsetSpec::Kind::kMaxTimestamp:
      return query.set_landmark(v1::OffsetQuery::LANDMARK_MAX_TIMESTAMP);
    case OffsetSpec::Kind::kTimestamp:
      return query.set_timestamp_ms(lookup.spec.timestamp);
  }
}

}  // namespace

Pending ask_leaders(Cluster& cluster, std::vector<TopicPartition> partitions, Instant deadline,
                    LeaderExchange exchange, std::function<void(std::vector<Status>)> done, Rounds rounds) {
  const std::size_t count = partitions.size();
  const auto inquiry = std::make_shared<Inquiry>(Inquiry{.cluster = cluster,
                                                         .partitions = std::move(partitions),
                                                         .deadline = deadline,
                                                         .exchange = std::move(exchange),
                                                         .statuses = std::vector<Status>(count),
                                                         .open = Indexes(count)});
  std::iota(inquiry->open.begin(), inquiry->open.end(), 0);
  const auto round = [inquiry](Callback<void> tried) {
    return Pending(std::make_unique<Round>(inquiry, std::move(tried)));
  };
  auto report = [inquiry, rounds, done = std::move(done)](const Status& status) {
    for (const std::size_t index : inquiry->open) {
      // After one round, only a failed refresh leaves a partition open without a cause of its own.
      if (rounds == Rounds::kUntilDeadline || inquiry->statuses[index]) inquiry->statuses[index] = status;
    }
    done(std::move(inquiry->statuses));
  };
  return rounds == Rounds::kOne ? round(std::move(report))
                                : cluster.retry(deadline, round, std::move(report));
}

Pending list_offsets(Cluster& cluster, std::vector<OffsetLookup> lookups, IsolationLevel isolation,
                     Instant deadline, AnswersCallback<OffsetAndTimestamp> done, Rounds rounds) {
  const auto add = [isolation](v1::ListOffsetsRequest& request, const OffsetLookup& lookup) {
    request.set_isolation(rpc::to_api(isolation));
    add_offset_query(request, lookup);
  };
  return ask_about_each<OffsetAndTimestamp>(
      cluster, rpc::kListOffsets, std::move(lookups), deadline, add,
      [](const v1::ListOffsetsResponse& response) -> const auto& { return response.offsets(); },
      [](const v1::FoundOffset& found) {
        return OffsetAndTimestamp{found.offset(), found.timestamp_ms(), found.leader_epoch()};
      },
      std::move(done), rounds);
}

}  // namespace baton::client
