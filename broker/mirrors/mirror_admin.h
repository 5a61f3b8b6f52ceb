#pragma once

#include <stop_token>

#include "base/server/work_queue.h"
#include "broker/mirrors/context.h"
#include "broker/topics/topic_designer.h"

namespace baton::broker {

// Changes the cluster's mirrors, and the topics that they have. Any node may. Thread-safe, and no call
// blocks.
class MirrorAdmin {
 public:
  static constexpr std::size_t kMaxMirrors = 100;

  // `context` must outlive it. Questions to a source end when `stop` is requested.
  MirrorAdmin(const MirrorContext& context, std::stop_token stop);

  void create(MirrorDefinition mirror, bool is_dry_run, Callback<Result<MirrorPlan>> done);
  void alter(std::string name, MirrorChanges changes, Callback<Status> done);
  // Only records the wish, which the supervisor carries out.
  void promote(std::string name, Promotion promotion, Callback<Status> done);
  void remove(std::string name, Callback<Status> done);
  void catch_up(Callback<Status> done) { writer_.catch_up(std::move(done)); }

  // For the supervisor. Both leave alone a topic that has been deleted since.

  // Gives `edit` the link of each topic as it is when the change is made.
  void edit_links(std::vector<TopicPtr> topics,
                  std::function<void(const std::string& topic, MirrorLink& link)> edit,
                  Callback<Status> done);
  // Gives a topic that is being copied these settings, and at least so many partitions.
  void reshape(TopicPtr topic, SettingMap settings, std::int32_t partition_count, Callback<Status> done);

 private:
  using Steps = MetadataWriter::Steps;
  // What a source has said.
  struct Survey {
    std::string cluster_id;
    MirrorPlan plan;
  };

  // Blocks.
  Result<Survey> survey(const MirrorDefinition& mirror) const;
  Status check_can_add(const std::string& name) const;
  Steps plan_edits(const std::vector<TopicPtr>& topics,
                   const std::function<void(const std::string&, MirrorLink&)>& edit) const;
  Result<Steps> plan_changes(const std::string& name, const MirrorChanges& changes) const;
  Result<Steps> plan_promotion(const std::string& name, const Promotion& promotion) const;

  const MirrorContext& context_;
  const Catalog& catalog_;
  const std::stop_token stop_;
  const TopicDesigner designer_{catalog_, context_.settings};
  MetadataWriter writer_{context_.metadata};
  Strand asking_strand_{context_.metadata.threads};
  WorkQueue asking_{asking_strand_};
};

}  // namespace baton::broker
