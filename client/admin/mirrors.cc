// Admin's calls about mirrors.
#include <baton/admin.h>

#include <algorithm>
#include <set>
#include <thread>

#include "base/text.h"
#include "baton/v1/mirrors.pb.h"
#include "client/admin/blocking_cluster.h"
#include "client/net/rpc.h"
#include "proto/mirror_messages.h"

namespace baton {
namespace client {
namespace {

BATON_METHOD(Mirrors, CreateMirror);
BATON_METHOD(Mirrors, DescribeMirrors);
BATON_METHOD(Mirrors, AlterMirror);
BATON_METHOD(Mirrors, PromoteMirror);
BATON_METHOD(Mirrors, DeleteMirror);

constexpr Millis kPromotionPollInterval{100};

void check_source(const MirrorSource& source, BlockingCluster& cluster) {
  for (const std::string& broker : source.brokers) checked_text("address", broker);
  checked_text("mechanism", source.mechanism);
  checked_text("user", source.user);
  if (!is_utf8(source.password)) raise(ErrorCode::kInvalidArgument, "the source's password is not UTF-8");
  if ((source.password.empty() && source.key.empty()) || cluster.is_private()) return;
  raise(ErrorCode::kInvalidConfig,
        "the source's password or key would cross the network unencrypted; connect to Baton by TLS");
}

MirrorPlan submit_mirror(BlockingCluster& cluster, const MirrorDefinition& mirror, bool is_dry_run) {
  for (const std::string& text : {mirror.name, mirror.topics, mirror.groups})
    checked_text("name or pattern", text);
  check_source(mirror.source, cluster);
  v1::CreateMirrorRequest request;
  encode_mirror_definition(mirror, *request.mutable_mirror());
  request.set_dry_run(is_dry_run);
  const v1::CreateMirrorResponse response = cluster.change_at_any(kCreateMirror, std::move(request));

  MirrorPlan plan{.topics = {},
                  .groups = {response.groups().begin(), response.groups().end()},
                  .acl_count = response.acl_count(),
                  .notes = {response.notes().begin(), response.notes().end()}};
  for (const v1::PlannedTopic& topic : response.topics()) {
    plan.topics.push_back({.name = topic.name(),
                           .partition_count = topic.partition_count(),
                           .is_view = topic.view(),
                           .records = topic.has_records() ? std::optional(topic.records()) : std::nullopt,
                           .bytes = topic.has_bytes() ? std::optional(topic.bytes()) : std::nullopt,
                           .problem = topic.problem()});
  }
  return plan;
}

MirroredTopic decode_mirrored_topic(const v1::MirroredTopic& topic) {
  return {.name = topic.name(),
          .state = static_cast<MirroredState>(topic.state()),
          .partition_count = topic.partition_count(),
          .copied = topic.copied(),
          .lag = topic.has_lag() ? std::optional(topic.lag()) : std::nullopt,
          .time_left = topic.has_time_left_ms() ? std::optional(Millis(topic.time_left_ms())) : std::nullopt,
          .problem = topic.problem(),
          .refusal = topic.refusal(),
          .aborted = decode_aborted(topic)};
}

std::vector<MirrorStatus> ask_about_mirrors(BlockingCluster& cluster, const std::string& name,
                                            bool is_latest) {
  v1::DescribeMirrorsRequest request;
  request.set_name(checked_text("name", name));
  request.set_latest(is_latest);
  const v1::DescribeMirrorsResponse response = cluster.call_any(kDescribeMirrors, std::move(request));
  std::vector<MirrorStatus> mirrors;
  for (const v1::MirrorStatus& mirror : response.mirrors()) {
    mirrors.push_back({.definition = decode_mirror_definition(mirror.definition()),
                       .is_paused = mirror.paused(),
                       .problem = mirror.problem(),
                       .notes = {mirror.notes().begin(), mirror.notes().end()}});
    std::ranges::transform(mirror.topics(), std::back_inserter(mirrors.back().topics), decode_mirrored_topic);
  }
  return mirrors;
}

}  // namespace
}  // namespace client

MirrorPlan Admin::plan_mirror(const MirrorDefinition& mirror) {
  return client::submit_mirror(cluster(), mirror, /*is_dry_run=*/true);
}

MirrorPlan Admin::create_mirror(const MirrorDefinition& mirror) {
  return client::submit_mirror(cluster(), mirror, /*is_dry_run=*/false);
}

std::vector<MirrorStatus> Admin::list_mirrors() {
  return client::ask_about_mirrors(cluster(), "", /*is_latest=*/false);
}

MirrorStatus Admin::describe_mirror(const std::string& name) {
  if (name.empty()) client::raise(ErrorCode::kInvalidArgument, "the mirror's name is empty");
  return client::ask_about_mirrors(cluster(), name, /*is_latest=*/false).at(0);
}

void Admin::alter_mirror(const std::string& name, const MirrorChanges& changes) {
  v1::AlterMirrorRequest request;
  request.set_name(client::checked_text("name", name));
  if (changes.paused) request.set_paused(*changes.paused);
  if (changes.bytes_per_second) request.set_bytes_per_second(*changes.bytes_per_second);
  if (changes.source) {
    client::check_source(*changes.source, cluster());
    encode_mirror_source(*changes.source, *request.mutable_source());
  }
  cluster().change_at_any(client::kAlterMirror, std::move(request), client::RetryPolicy::Repeats::kInTurn);
}

std::vector<MirroredTopic> Admin::promote_mirror(
    const std::string& name, const Promotion& promotion,
    const std::function<void(const std::vector<MirroredTopic>&)>& on_waiting) {
  v1::PromoteMirrorRequest request;
  request.set_name(client::checked_text("name", name));
  for (const std::string& topic : promotion.topics) request.add_topics(client::checked_topic(topic));
  request.set_force(promotion.force);
  request.set_timeout_ms(promotion.timeout.count());
  cluster().change_at_any(client::kPromoteMirror, std::move(request), client::RetryPolicy::Repeats::kInTurn);

  const std::set<std::string> named(promotion.topics.begin(), promotion.topics.end());
  const Instant deadline =
      std::max(cluster().deadline(), client::deadline_after(promotion.timeout + std::chrono::minutes(1)));
  for (;; std::this_thread::sleep_for(client::kPromotionPollInterval)) {
    std::vector<MirroredTopic> topics =
        client::ask_about_mirrors(cluster(), name, /*is_latest=*/true).at(0).topics;
    std::erase_if(topics,
                  [&](const MirroredTopic& topic) { return !named.empty() && !named.contains(topic.name); });
    const auto waiting = std::ranges::find(topics, MirroredState::kPromoting, &MirroredTopic::state);
    if (waiting == topics.end()) return topics;
    if (steady_now() > deadline)
      client::raise(ErrorCode::kTimedOut, "topic {} is still being promoted: {}", waiting->name,
                    waiting->problem);
    if (on_waiting) on_waiting(topics);
  }
}

void Admin::delete_mirror(const std::string& name) {
  v1::DeleteMirrorRequest request;
  request.set_name(client::checked_text("name", name));
  cluster().change_at_any(client::kDeleteMirror, std::move(request));
}

}  // namespace baton
