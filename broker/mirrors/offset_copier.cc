#include "broker/mirrors/offset_copier.h"

#include "base/text.h"
#include "broker/metadata/await.h"
#include "broker/mirrors/plan.h"
#include "broker/peers/peers.h"
#include "coordinator/coordinator.h"
#include "proto/partitioner.h"

namespace baton::broker {
namespace {

// Null if there is none.
TopicPtr stored_topic_behind(const Catalog& catalog, const TopicPtr& topic) {
  return topic && topic->view ? catalog.find(topic->view->source).value_or(nullptr) : topic;
}

Result<bool> is_running_here(const Result<coordinator::Outcomes>& committed) {
  if (!committed) {
    const ErrorCode code = committed.error().code;
    if (code == ErrorCode::kUnknownMemberId || code == ErrorCode::kRebalanceInProgress ||
        code == ErrorCode::kIllegalGeneration)
      return true;
    return std::unexpected(committed.error());
  }
  for (const Status& each : *committed) BATON_TRY(each);
  return false;
}

}  // namespace

OffsetCopier::Outcome OffsetCopier::copy(SourceCluster& source, const SourceLayout& layout,
                                         const Selection& selection, const MirrorReports& reports) {
  const auto [groups, is_complete] = source.groups(layout);
  Outcome outcome{.status = is_complete};
  std::set<std::string> listed;
  for (const SourceGroup& group : groups) {
    if (!selection.takes_group(group.id)) continue;
    listed.insert(group.id);
    if (group.is_share_group) {
      outcome.notes.push_back(share_group_note(group));
      continue;
    }
    const Result<std::vector<SourceCommit>> commits = source.commits(group);
    const Status copied =
        commits ? copy_group(group, *commits, reports, outcome) : std::unexpected(commits.error());
    if (!copied) outcome.status = copied;
    // Each further group would wait as long again.
    if (!commits && commits.error().code == ErrorCode::kNetworkException) return outcome;
  }
  outcome.has_fewer_groups = !std::ranges::includes(listed, listed_);
  listed_ = std::move(listed);
  return outcome;
}

Status OffsetCopier::copy_group(const SourceGroup& group, const std::vector<SourceCommit>& commits,
                                const MirrorReports& reports, Outcome& outcome) {
  peer::CopyOffsetsRequest request;
  request.set_group(group.id);
  for (const SourceCommit& commit : commits) {
    const std::optional<TopicPartition> stored = copy_behind(commit.where);
    if (!stored) continue;
    if (!commit.is_stable) outcome.unstable[stored->topic] = group.id;
    const peer::MirroredPartition* copy = reports.find(*stored);
    // Until the copy has begun, it is not known which offsets it will have.
    if (!commit.is_stable || copy == nullptr || (copy->end() == 0 && commit.offset > 0)) continue;
    peer::CopiedOffset& added = *request.add_offsets();
    added.set_topic(commit.where.topic);
    added.set_partition(commit.where.partition);
    added.set_offset(std::min<Offset>(commit.offset, copy->end()));
    added.set_metadata(commit.metadata);
  }
  if (request.offsets().empty()) return {};
  const Result<bool> is_running = await(*this, &OffsetCopier::send, request);
  if (!is_running)
    return fail(is_running.error().code, "cannot store the offsets of group {}: {}", quote(group.id),
                is_running.error().message);
  if (*is_running)
    outcome.notes.push_back(
        fmt::format("group {} is running here, so its offsets are not copied", quote(group.id)));
  return {};
}

std::optional<TopicPartition> OffsetCopier::copy_behind(const TopicPartition& where) const {
  const TopicPtr topic = context_.catalog().find(where.topic).value_or(nullptr);
  const TopicPtr stored = stored_topic_behind(context_.catalog(), topic);
  if (!stored || !stored->mirror || stored->mirror->mirror_id != mirror_.id ||
      !stored->mirror->is_fetched() || !topic->has_partition(where.partition))
    return std::nullopt;
  return TopicPartition{stored->name, topic->view ? where.partition / topic->view->lanes : where.partition};
}

void OffsetCopier::send(const peer::CopyOffsetsRequest& request, Callback<Result<bool>> done) const {
  const PartitionIndex index =
      partition_for_group(request.group(), context_.settings.coordinator.offsets_partitions);
  const NodeId node = context_.catalog().leader_of({std::string(kOffsetsTopic), index});
  if (node == context_.settings.node_id) return store_copied_offsets(context_, request, std::move(done));
  context_.peers.call(node, request, Rights::unlimited(),
                      [done = std::move(done)](const NodeReply& reply) mutable {
                        reply ? done(static_cast<const peer::CopyOffsetsResponse&>(**reply).running())
                              : done(std::unexpected(reply.error()));
                      });
}

void store_copied_offsets(const MirrorContext& context, const peer::CopyOffsetsRequest& request,
                          Callback<Result<bool>> done) {
  if (context.catalog().find_queue(request.group())) return done(true);
  auto commit_changes = [&context, request,
                         done = std::move(done)](const Result<coordinator::FetchedOffsets>& fetched) mutable {
    if (!fetched) return done(std::unexpected(fetched.error()));
    std::map<TopicPartition, const coordinator::CommittedOffset*> present;
    for (const coordinator::FetchedOffset& each : *fetched) present[each.where] = &each.committed;
    coordinator::CommitRequest commit{.group_id = request.group(), .may_lack_group_id = true};
    for (const peer::CopiedOffset& each : request.offsets()) {
      const TopicPartition where{each.topic(), each.partition()};
      const TopicPtr stored =
          stored_topic_behind(context.catalog(), context.catalog().find(where.topic).value_or(nullptr));
      const coordinator::CommittedOffset* now = present[where];
      // Only what the group has committed here itself is kept from going back.
      const bool is_news =
          now == nullptr || (now->leader_epoch == kCopiedOffsetEpoch ? each.offset() != now->offset
                                                                     : each.offset() > now->offset);
      if (stored && stored->is_mirrored() && is_news)
        commit.offsets.push_back({.where = where,
                                  .offset = each.offset(),
                                  .leader_epoch = kCopiedOffsetEpoch,
                                  .metadata = each.metadata()});
    }
    if (commit.offsets.empty()) return done(false);
    context.groups.submit(std::move(commit),
                          [done = std::move(done)](const Result<coordinator::Outcomes>& committed) mutable {
                            done(is_running_here(committed));
                          });
  };
  context.groups.submit(coordinator::FetchOffsetsRequest{.group_id = request.group()},
                        std::move(commit_changes));
}

}  // namespace baton::broker
