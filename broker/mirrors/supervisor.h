#pragma once

#include "broker/mirrors/offset_copier.h"
#include "broker/mirrors/quiet_check.h"
#include "broker/mirrors/topic_copier.h"
#include "broker/mirrors/worker_thread.h"

namespace baton::broker {

// The controller's part of one mirror, as that is defined at one revision: all but the records. It copies
// topics, offsets and rules, and carries out promotions. What it has decided is in the topics' links, so the
// next controller goes on from there. Thread-safe.
class Supervisor {
 public:
  // The references must outlive it.
  Supervisor(const MirrorContext& context, MirrorPtr mirror, MirrorAdmin& admin, const MirrorSurvey& survey);

  const MirrorInfo& mirror() const { return *mirror_; }
  // A promotion may have been asked for.
  void review_soon() { thread_.wake(); }
  peer::Supervision report() const;

 private:
  using Topics = std::vector<TopicPtr>;
  // What a promotion is waiting for, or nothing.
  using Awaited = std::optional<std::string>;

  Millis run_round();
  Topics topics_in(MirrorLink::Phase phase) const;
  MirrorReports ask_nodes() const;
  bool has_finished() const;

  Status copy_all();
  Status copy_topics(const SourceLayout& layout, bool is_thorough);
  Status stop_failed_topics(const MirrorReports& reports);

  Awaited drain(const Topics& topics);
  // Fails if the promotion is to be refused. Each of the last two fails if it must wait.
  Result<Awaited> check_drained(const Topics& topics);
  Result<QuietCheck::Sight> look_at(const Topics& topics);
  Status copy_the_rest(const Topics& topics, const QuietCheck::Sight& sight);
  Status leave_none_behind(const Topics& draining, const MirrorLink& promotion);
  Awaited finish_sealing(const Topics& topics);
  void publish(const Awaited& awaited);

  const MirrorContext& context_;
  const MirrorPtr mirror_;
  MirrorAdmin& admin_;
  const MirrorSurvey& survey_;
  const Selection selection_ = Selection::of(mirror_->definition).value();
  std::stop_source stop_;

  // These belong to the thread.
  SourceCluster source_{mirror_->definition.source, mirror_->source_cluster, stop_.get_token()};
  TopicCopier topics_{context_, *mirror_, admin_};
  OffsetCopier offsets_{context_, *mirror_};
  QuietCheck quiet_;
  std::uint64_t copy_count_ = 0;
  Instant next_copy_{};
  bool was_sealing_ = false;
  std::string problem_;
  std::vector<std::string> group_notes_;
  std::vector<std::string> rule_notes_;

  mutable std::mutex mutex_;
  peer::Supervision published_;
  WorkerThread thread_{stop_};
};

}  // namespace baton::broker
