#include "broker/mirrors/supervisor.h"

#include "base/server/log.h"
#include "base/text.h"
#include "broker/access/access_admin.h"
#include "broker/metadata/await.h"
#include "proto/mirror_messages.h"

namespace baton::broker {
namespace {

constexpr Millis kPromotionInterval{100};
constexpr Millis kSealingHeadStart{5000};
// Settings seldom change, and are costly to ask for.
constexpr std::uint64_t kCopiesPerThoroughOne = 6;
constexpr std::size_t kMaxListedAborts = 1000;
constexpr int kMaxNotes = 1000;

void add_aborted(const std::vector<AbortedOnPromotion>& reported, std::vector<AbortedOnPromotion>& known) {
  for (const AbortedOnPromotion& each : reported) {
    if (known.size() < kMaxListedAborts && std::ranges::find(known, each) == known.end())
      known.push_back(each);
  }
}

}  // namespace

Supervisor::Supervisor(const MirrorContext& context, MirrorPtr mirror, MirrorAdmin& admin,
                       const MirrorSurvey& survey)
    : context_(context), mirror_(std::move(mirror)), admin_(admin), survey_(survey) {
  publish(std::nullopt);
  thread_.start("mirror", [this] { return run_round(); });
}

Millis Supervisor::run_round() {
  using enum MirrorLink::Phase;
  const Topics sealing = topics_in(kSealing);
  const Topics draining = topics_in(kDraining);
  Awaited awaited;
  if (draining.empty()) quiet_ = {};
  const Instant began = steady_now();
  // Sealing gets a head start, since a source that is gone would hold it up.
  if (!std::exchange(was_sealing_, !sealing.empty()) && was_sealing_) next_copy_ = began + kSealingHeadStart;
  if (!sealing.empty()) awaited = finish_sealing(sealing);
  if (!draining.empty()) awaited = drain(draining);
  const bool is_held_up = awaited || (sealing.empty() && draining.empty());
  if (is_held_up && steady_now() >= next_copy_) {
    const Status copied = mirror_->is_paused || has_finished() ? Status() : copy_all();
    if (!copied && copied.error().message != problem_ && !stop_.stop_requested())
      log::warn("mirror {}: {}", mirror_->definition.name, copied.error().message);
    problem_ = copied ? "" : copied.error().message;
    next_copy_ = steady_now() + context_.settings.mirror_sync_interval;
  }
  // Otherwise it would begin again if its topics were deleted here.
  if (!mirror_->is_paused && has_finished())
    admin_.alter(mirror_->definition.name, {.paused = true}, [](const Status& /*tried_again_later*/) {});
  publish(awaited);
  if (sealing.empty() && draining.empty()) return std::chrono::ceil<Millis>(next_copy_ - steady_now());
  // The more a look at the source costs, the rarer it is.
  return std::clamp(4 * std::chrono::ceil<Millis>(steady_now() - began), kPromotionInterval,
                    10 * kPromotionInterval);
}

Supervisor::Topics Supervisor::topics_in(MirrorLink::Phase phase) const {
  Topics topics = context_.catalog().topics_of(*mirror_);
  std::erase_if(topics, [phase](const TopicPtr& topic) { return topic->mirror->phase != phase; });
  return topics;
}

MirrorReports Supervisor::ask_nodes() const {
  return await(survey_, &MirrorSurvey::ask, mirror_->definition.name);
}

// Once every topic has been promoted, the source must no longer add topics or rules here.
bool Supervisor::has_finished() const {
  const Topics topics = context_.catalog().topics_of(*mirror_);
  return !topics.empty() && std::ranges::none_of(topics, &TopicInfo::is_mirrored);
}

Status Supervisor::copy_all() {
  const MirrorReports reports = ask_nodes();
  BATON_TRY(stop_failed_topics(reports));
  BATON_ASSIGN(const SourceLayout layout, source_.layout());
  const bool is_thorough = copy_count_++ % kCopiesPerThoroughOne == 0;
  const Status topics = copy_topics(layout, is_thorough);
  OffsetCopier::Outcome offsets = offsets_.copy(source_, layout, selection_, reports);
  group_notes_ = std::move(offsets.notes);
  BATON_TRY(topics);
  return offsets.status;
}

// The rules come first, so that nobody whom the source would refuse reads a new topic here.
Status Supervisor::copy_topics(const SourceLayout& layout, bool is_thorough) {
  if (mirror_->definition.copies_acls) {
    BATON_ASSIGN(SourceRules rules, source_.rules());
    rule_notes_ = std::move(rules.notes);
    BATON_TRY(await(context_.access, &AccessAdmin::copy_acls, mirror_->id, std::move(rules.acls)));
  }
  return topics_.copy(source_, layout, selection_, is_thorough);
}

Status Supervisor::stop_failed_topics(const MirrorReports& reports) {
  std::map<std::string, std::string> causes;
  for (const auto& [where, partition] : reports.partitions) {
    if (partition.stopped())
      causes.try_emplace(where.topic, fmt::format("partition {}: {}", where.partition, partition.problem()));
  }
  Topics failed = topics_in(MirrorLink::Phase::kCopying);
  std::erase_if(failed, [&](const TopicPtr& topic) { return !causes.contains(topic->name); });
  for (const TopicPtr& topic : failed)
    log::error("mirror {} stops topic {}: {}", mirror_->definition.name, topic->name, causes[topic->name]);
  if (failed.empty()) return {};
  return await(admin_, &MirrorAdmin::edit_links, failed,
               [causes](const std::string& topic, MirrorLink& link) {
                 if (link.phase == MirrorLink::Phase::kCopying)
                   link.enter(MirrorLink::Phase::kStopped, causes.at(topic));
               });
}

// The topics that are draining at one time are sealed together, or refused together.
Supervisor::Awaited Supervisor::drain(const Topics& topics) {
  Result<Awaited> awaited = check_drained(topics);
  // This node is only handing the mirror over.
  if (stop_.stop_requested()) return std::nullopt;
  const bool is_overdue = std::ranges::any_of(
      topics, [](const TopicPtr& topic) { return topic->mirror->give_up_at < wall_now(); });
  if (awaited && *awaited && is_overdue)
    awaited = fail(ErrorCode::kRequestTimedOut, "its time ran out: {}", **awaited);
  if (awaited && *awaited) return *awaited;

  quiet_ = {};
  const std::string refusal = awaited ? "" : awaited.error().message;
  if (!awaited) log::warn("mirror {} refuses a promotion: {}", mirror_->definition.name, refusal);
  const Status stored = await(admin_, &MirrorAdmin::edit_links, topics,
                              [refusal](const std::string& /*topic*/, MirrorLink& link) {
                                using enum MirrorLink::Phase;
                                if (link.phase == kDraining)
                                  link.enter(refusal.empty() ? kSealing : kCopying, refusal);
                              });
  return stored ? Awaited() : stored.error().message;
}

Result<Supervisor::Awaited> Supervisor::check_drained(const Topics& topics) {
  if (mirror_->is_paused) {
    // After a resume, the promotion is for the supervisor that is about to replace this one.
    const Result<MirrorPtr> latest = context_.catalog().find_mirror(mirror_->definition.name);
    if (latest && !(*latest)->is_paused) return "the mirror is resuming";
    return fail(ErrorCode::kInvalidRequest, "the mirror was paused");
  }
  const Result<QuietCheck::Sight> sight = look_at(topics);
  if (!sight) return sight.error().message;
  BATON_ASSIGN(Awaited awaited, quiet_.look(*sight, steady_now()));
  if (awaited) return awaited;
  if (const Status copied = copy_the_rest(topics, *sight); !copied) {
    if (copied.error().code == ErrorCode::kIllegalState) return std::unexpected(copied.error());
    return copied.error().message;
  }
  // The offsets are final only if nothing was written while they were copied.
  const Result<QuietCheck::Sight> last = look_at(topics);
  return last ? quiet_.look(*last, steady_now()) : last.error().message;
}

Result<QuietCheck::Sight> Supervisor::look_at(const Topics& topics) {
  std::set<std::string> names;
  for (const TopicPtr& topic : topics) names.insert(topic->name);
  BATON_ASSIGN(const SourceLayout layout, source_.layout(names));
  std::vector<TopicPartition> partitions;
  for (const std::string& name : names) {
    BATON_TRY(layout.leader_of({name, 0}));
    std::ranges::move(layout.partitions_of(name), std::back_inserter(partitions));
  }
  // In this order, a record that arrives in between does not look like an open transaction.
  QuietCheck::Sight sight;
  BATON_ASSIGN(sight.ends, source_.find_offsets(layout, partitions, SourceCluster::Position::kEnd));
  BATON_ASSIGN(sight.last_stable,
               source_.find_offsets(layout, partitions, SourceCluster::Position::kLastStable));
  return sight;
}

Status Supervisor::copy_the_rest(const Topics& topics, const QuietCheck::Sight& sight) {
  constexpr ErrorCode kWait = ErrorCode::kRequestTimedOut;
  BATON_ASSIGN(const SourceLayout layout, source_.layout());
  BATON_TRY(copy_topics(layout, /*is_thorough=*/false));
  const auto whole =
      std::ranges::find_if(topics, [](const TopicPtr& each) { return each->mirror->needs_all; });
  if (whole != topics.end()) BATON_TRY(leave_none_behind(topics, *(*whole)->mirror));
  const MirrorReports reports = ask_nodes();
  for (const auto& [where, end] : sight.ends) {
    const peer::MirroredPartition* copy = reports.find(where);
    if (copy == nullptr) return fail(kWait, "the leader of {} here has not reported", to_string(where));
    if (!copy->problem().empty())
      return fail(copy->stopped() ? ErrorCode::kIllegalState : kWait, "{}: {}", to_string(where),
                  copy->problem());
    if (copy->end() != end)
      return fail(kWait, "the copy of {} has got to offset {} of {}", to_string(where), copy->end(), end);
    if (!copy->complete())
      return fail(kWait, "the copy of {} has an open transaction, or has yet to be compared with the source",
                  to_string(where));
  }

  BATON_TRY(copy_topics(layout, /*is_thorough=*/true));
  OffsetCopier::Outcome offsets = offsets_.copy(source_, layout, selection_, reports);
  group_notes_ = std::move(offsets.notes);
  BATON_TRY(offsets.status);
  // A group is in no broker's list while it moves between them.
  if (offsets.has_fewer_groups) return fail(kWait, "the source's list of groups has changed");
  for (const TopicPtr& topic : topics) {
    if (topics_.problems().contains(topic->name))
      return fail(kWait, "topic {}: {}", topic->name, topics_.problems().at(topic->name));
    if (offsets.unstable.contains(topic->name))
      return fail(kWait, "an open transaction has offsets of group {} in topic {}",
                  quote(offsets.unstable[topic->name]), topic->name);
  }
  return {};
}

// A topic that was created just before the source's clients stopped may be found only now. It joins the
// promotion, whose next look at the source then covers it.
Status Supervisor::leave_none_behind(const Topics& draining, const MirrorLink& promotion) {
  using enum MirrorLink::Phase;
  std::set<std::string> covered;
  for (const TopicPtr& topic : draining) covered.insert(topic->name);
  Topics later = context_.catalog().topics_of(*mirror_);
  std::erase_if(later, [&](const TopicPtr& topic) {
    return topic->mirror->phase >= kSealing || covered.contains(topic->name);
  });
  for (const TopicPtr& topic : later) {
    if (topic->mirror->phase == kStopped)
      return fail(ErrorCode::kIllegalState, "name the topics to promote, since topic {} has stopped: {}",
                  topic->name, topic->mirror->cause);
  }
  if (!later.empty()) {
    BATON_TRY(await(admin_, &MirrorAdmin::edit_links, later,
                    [give_up_at = promotion.give_up_at](const std::string& /*topic*/, MirrorLink& link) {
                      if (link.phase != kCopying) return;
                      link.enter(kDraining, "", give_up_at);
                      link.needs_all = true;
                    }));
    return fail(ErrorCode::kRequestTimedOut, "topic {} is new at the source", later.front()->name);
  }
  for (const auto& [name, problem] : topics_.problems()) {
    const TopicPtr here = context_.catalog().find(name).value_or(nullptr);
    if (here && here->mirror && here->mirror->mirror_id == mirror_->id) continue;
    return fail(ErrorCode::kIllegalState,
                "name the topics to promote, since topic {} has not been copied: {}", name, problem);
  }
  return {};
}

// One topic whose leader is away does not hold the others up. What has been aborted so far is stored in each
// round, since a new leader would not know of it.
Supervisor::Awaited Supervisor::finish_sealing(const Topics& topics) {
  const MirrorReports reports = ask_nodes();
  Awaited awaited;
  std::set<std::string> sealed;
  std::map<std::string, std::vector<AbortedOnPromotion>> aborted;
  for (const TopicPtr& topic : topics) {
    std::vector<AbortedOnPromotion>& its = aborted[topic->name] = topic->mirror->aborted;
    sealed.insert(topic->name);
    for (PartitionIndex index = 0; index < topic->partition_count; ++index) {
      const peer::MirroredPartition* partition = reports.find({topic->name, index});
      if (partition != nullptr) add_aborted(decode_aborted(*partition), its);
      if (partition != nullptr && partition->sealed()) continue;
      sealed.erase(topic->name);
      awaited = fmt::format("{}/{} has yet to commit its last records here", topic->name, index);
    }
  }
  const Status stored = await(admin_, &MirrorAdmin::edit_links, topics,
                              [aborted, sealed](const std::string& topic, MirrorLink& link) {
                                if (link.phase != MirrorLink::Phase::kSealing) return;
                                link.aborted = aborted.at(topic);
                                if (sealed.contains(topic)) link.enter(MirrorLink::Phase::kPromoted);
                              });
  if (!stored) return stored.error().message;
  for (const std::string& topic : sealed)
    log::info("promoted topic {} of mirror {}", topic, mirror_->definition.name);
  return awaited;
}

void Supervisor::publish(const Awaited& awaited) {
  peer::Supervision now;
  now.set_mirror(mirror_->definition.name);
  if (!has_finished()) now.set_problem(problem_);
  now.set_awaited(awaited.value_or(""));
  now.mutable_topic_problems()->insert(topics_.problems().begin(), topics_.problems().end());
  for (const std::vector<std::string>& notes : {group_notes_, rule_notes_, topics_.notes()}) {
    for (const std::string& note : notes) {
      if (now.notes_size() < kMaxNotes) now.add_notes(note);
    }
  }
  const std::scoped_lock lock(mutex_);
  published_ = std::move(now);
}

peer::Supervision Supervisor::report() const {
  const std::scoped_lock lock(mutex_);
  return published_;
}

}  // namespace baton::broker
