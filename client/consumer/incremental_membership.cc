#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "base/text.h"
#include "client/consumer/group_offsets.h"
#include "client/consumer/member_stream.h"
#include "client/consumer/membership.h"
#include "client/net/cluster.h"
#include "client/net/rpc.h"
#include "proto/consumer_protocol.h"

namespace baton::client {
namespace {

v1::Tenure tenure_of(const TopicPartition& where, std::int32_t epoch) {
  v1::Tenure tenure;
  set_partition(tenure, where);
  tenure.set_epoch(epoch);
  return tenure;
}

// Empty, which leaves the choice to the other members, unless the application has made one.
std::string favourite_assignor(const ConsumerOptions& options) {
  const bool is_default = options.assignors == ConsumerOptions().assignors;
  return options.remote_assignor.value_or(is_default ? "" : options.assignors.front());
}

// A partition's way through the member:
//
//   granted -> held, and queued for poll() to take on -> revoked, and queued for poll() to give up
//           -> released with its last offset, on every stream until the coordinator has answered
class IncrementalMembership final : public Membership {
 public:
  explicit IncrementalMembership(Context& owner) : Membership(owner) {
    // That this is carried out shows that the application has begun to poll.
    state().moves.push_back({Move::Kind::kRevoke});
    schedule_heartbeat();
  }

  void subscribe(std::vector<std::string> topics) override {
    if (topics == topics_) return;
    topics_ = std::move(topics);
    if (stream_ && stream_->is_open()) {
      v1::ParticipateRequest request;
      add_subscription(request);
      stream_->write(request);
    }
    Move dropped{Move::Kind::kRevoke};
    for (auto& [where, holding] : held_) {
      if (!subscribes_to(where) && !std::exchange(holding.is_revoked, true))
        dropped.partitions.push_back(where);
    }
    if (!dropped.partitions.empty()) state().moves.push_back(std::move(dropped));
  }

  void advance() override {
    const bool wants_to_join =
        !stream_ && !topics_.empty() && parting_ == Parting::kNone && !state().group_failure;
    if (wants_to_join && state().is_settled()) join();
  }

  void sign(v1::CommitOffsetsRequest& request) const override { identify(request, member_id_, epoch_); }

  bool on_commit_refused(const v1::CommitOffsetsRequest& /*request*/, const Failure& failure) override {
    if (failure.code == ErrorCode::kUnknownMemberId || failure.code == ErrorCode::kFencedInstanceId)
      on_refused(failure);
    return false;
  }

  bool carries_releases() const override { return stream_.has_value(); }

  void release(const Commit& commit, Callback<void> done) override {
    std::map<TopicPartition, const Commit::Entry*> offsets;
    for (const Commit::Entry& entry : commit.entries) offsets.emplace(entry.where, &entry);
    for (const TopicPartition& where : commit.released) {
      v1::Release& ending = releases_.emplace_back();
      *ending.mutable_tenure() = tenure_of(where, held_[where].epoch);
      held_.erase(where);
      if (offsets.contains(where)) write_commit(*offsets.at(where), *ending.mutable_commit());
    }
    on_released_ = std::move(done);
    release_outcome_ = {};
    parting_ = commit.parting;
    send_releases();
  }

  void leave(Parting parting, Instant deadline, Callback<void> done) override {
    const bool was_left_in_place = !stream_ && !member_id_.empty() && parting_ == Parting::kNone;
    parting_ = parting;
    if (was_left_in_place && parting == Parting::kUnsubscribe) {
      leaving_ = send_leave(member_id_, reason_for(parting), deadline, std::move(done));
      return;
    }
    on_left_ = std::move(done);
    leaving_ = context().loop().at(deadline, [this] {
      std::exchange(on_left_, nullptr)(
          fail(ErrorCode::kTimedOut, "timed out: {}", context().cluster.last_retried_cause()));
    });
    if (!stream_ || attachment_count_ == 0) return end_stream();
    send_releases();
  }

 private:
  struct Holding {
    std::int32_t epoch = 0;
    bool is_revoked = false;
  };

  // The one request with releases or a parting that is under way.
  struct Unanswered {
    std::int64_t token = 0;
    std::ptrdiff_t release_count = 0;
    bool parts = false;
  };

  bool subscribes_to(const TopicPartition& where) const {
    return std::ranges::binary_search(topics_, where.topic);
  }

  void join() {
    if (member_id_.empty()) {
      member_id_ = new_member_id(options().group_instance_id.value_or(options().client_id));
      epoch_ = 0;
      attachment_count_ = 0;
      has_joined_ = false;
    }
    has_told_application_ = false;
    stream_.emplace(context(), MemberStream::Handlers{
                                   .on_opened = [this] { attach(); },
                                   .on_response = [this](const auto& response) { on_response(response); },
                                   .on_refused = [this](const Failure& failure) { on_refused(failure); }});
  }

  void attach() {
    v1::ParticipateRequest request;
    v1::Attachment& attachment = *request.mutable_attachment();
    introduce(attachment, member_id_);
    attachment.set_has_joined(has_joined_ || parting_ != Parting::kNone);
    for (const auto& [where, holding] : held_) *attachment.add_held() = tenure_of(where, holding.epoch);
    attachment.set_number(++attachment_count_);
    add_subscription(request);
    write_with_releases(request);
  }

  void add_subscription(v1::ParticipateRequest& request) const {
    v1::Subscription& subscription = *request.mutable_subscription();
    for (const std::string& topic : topics_) subscription.add_topics(topic);
    subscription.set_assignor(favourite_assignor(options()));
  }

  void send_releases() {
    if (!stream_->is_open() || unanswered_ || (releases_.empty() && parting_ == Parting::kNone)) return;
    v1::ParticipateRequest request;
    write_with_releases(request);
  }

  void write_with_releases(v1::ParticipateRequest& request) {
    for (const v1::Release& ending : releases_) *request.add_releases() = ending;
    const bool parts = parting_ != Parting::kNone;
    if (parts) {
      request.set_parting(parting_ == Parting::kClose ? v1::ParticipateRequest::PARTING_MAY_RETURN
                                                      : v1::ParticipateRequest::PARTING_LEAVE);
      request.set_reason(reason_for(parting_));
    }
    unanswered_ = Unanswered{stream_->write(request), std::ssize(releases_), parts};
  }

  void on_response(const v1::ParticipateResponse& response) {
    if (response.token() == 0) return on_notice(response);
    if (!unanswered_ || unanswered_->token != response.token()) return;
    has_joined_ = true;
    for (int index = 0;
         index < std::min<std::ptrdiff_t>(response.releases_size(), unanswered_->release_count); ++index) {
      const Status stored = status_of(response.releases(index));
      if (stored || is_missing_topic(stored.error())) continue;
      const v1::Tenure& tenure = releases_[index].tenure();
      release_outcome_ =
          fail(stored.error().code, "cannot commit {}: {}",
               to_string(TopicPartition{tenure.topic(), tenure.partition()}), stored.error().message);
    }
    const Unanswered answered = *std::exchange(unanswered_, std::nullopt);
    releases_.erase(releases_.begin(), releases_.begin() + answered.release_count);
    if (releases_.empty() && on_released_) std::exchange(on_released_, nullptr)(release_outcome_);
    answered.parts ? end_stream() : send_releases();
  }

  void on_notice(const v1::ParticipateResponse& notice) {
    has_joined_ = true;
    if (parting_ != Parting::kNone) return;
    Move revoked{Move::Kind::kRevoke};
    for (const v1::Tenure& tenure : notice.revocations()) {
      const auto found = held_.find({tenure.topic(), tenure.partition()});
      if (found == held_.end() || found->second.epoch != tenure.epoch()) continue;
      if (!std::exchange(found->second.is_revoked, true)) revoked.partitions.push_back(found->first);
    }
    std::ranges::sort(revoked.partitions);

    Move granted{Move::Kind::kAssign};
    for (const v1::Grant& grant : notice.grants()) {
      TopicPartition where{grant.start().topic(), grant.start().partition()};
      if (held_.contains(where)) return drop_out("the coordinator has forgotten what it had granted");
      epoch_ = std::max(epoch_, grant.epoch());
      if (subscribes_to(where)) {
        held_[where] = {grant.epoch()};
        granted.starts.emplace(std::move(where), read_stored(grant.start()));
      } else {
        *releases_.emplace_back().mutable_tenure() = tenure_of(where, grant.epoch());
      }
    }
    for (const auto& [where, start] : granted.starts) granted.partitions.push_back(where);

    const bool tells_application = !granted.partitions.empty() || (notice.idle() && !has_told_application_);
    if (tells_application || !revoked.partitions.empty()) ++state().totals.rebalances_total;
    if (!revoked.partitions.empty()) state().moves.push_back(std::move(revoked));
    if (tells_application) take_on(std::move(granted));
    send_releases();
  }

  void take_on(Move granted) {
    if (!std::exchange(has_told_application_, true)) {
      context().log().info("joined group {} as {}", quote(options().group), quote(member_id_));
    }
    state().moves.push_back(std::move(granted));
  }

  void schedule_heartbeat() {
    heartbeat_timer_ = context().loop().after(options().heartbeat_interval, context().step([this] {
      schedule_heartbeat();
      if (!stream_) return;
      has_stalled() ? leave_stalled() : stream_->keep_alive();
    }));
  }

  // A static member's place is kept until its session ends.
  void leave_stalled() {
    const std::string why = stall_message();
    if (options().group_instance_id) {
      declare_dropped_out(why, has_joined_);
      return end_stream();
    }
    stalled_leave_ =
        send_leave(member_id_, why, deadline_after(options().session_timeout), [](const Status&) {});
    drop_out(why);
  }

  void on_refused(const Failure& failure) {
    if (failure.code == ErrorCode::kUnknownMemberId) return drop_out(explain(failure, has_joined_));
    declare_refused(failure);
    member_id_.clear();
    end_stream();
  }

  // Loses the partitions, and joins again at the next poll.
  void drop_out(const std::string& why) {
    declare_dropped_out(why, has_joined_ && (parting_ == Parting::kNone || !releases_.empty()));
    member_id_.clear();
    end_stream();
  }

  void end_stream() {
    stream_.reset();
    held_.clear();
    releases_.clear();
    unanswered_.reset();
    on_released_ = nullptr;
    if (on_left_) leaving_ = context().loop().soon([this] { std::exchange(on_left_, nullptr)(Status()); });
  }

  std::vector<std::string> topics_;
  std::string member_id_;
  std::int32_t epoch_ = 0;  // The highest of its grants.
  // Under this id: how many streams it has opened, and whether the coordinator has answered on any.
  std::int64_t attachment_count_ = 0;
  bool has_joined_ = false;
  bool has_told_application_ = false;
  Parting parting_ = Parting::kNone;

  std::map<TopicPartition, Holding> held_;
  std::vector<v1::Release> releases_;
  std::optional<Unanswered> unanswered_;
  Callback<void> on_released_;
  Status release_outcome_;

  std::optional<MemberStream> stream_;
  // Set from leave() until the group has confirmed that the member has gone, or the deadline has come.
  Callback<void> on_left_;
  Pending leaving_;
  Pending heartbeat_timer_;
  Pending stalled_leave_;
};

}  // namespace

std::unique_ptr<Membership> make_incremental_membership(Context& context) {
  return std::make_unique<IncrementalMembership>(context);
}

}  // namespace baton::client
