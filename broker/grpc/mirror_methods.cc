#include "baton/peer/mirrors.pb.h"
#include "baton/v1/mirrors.pb.h"
#include "broker/api/mirrors_api.h"
#include "broker/grpc/convert.h"
#include "broker/grpc/methods.h"
#include "proto/mirror_messages.h"

namespace baton::broker::grpc_door {
namespace {

void encode_mirror_plan(const MirrorPlan& plan, v1::CreateMirrorResponse& out) {
  for (const PlannedTopic& topic : plan.topics) {
    v1::PlannedTopic& added = *out.add_topics();
    added.set_name(topic.name);
    added.set_partition_count(topic.partition_count);
    added.set_view(topic.is_view);
    if (topic.records) added.set_records(*topic.records);
    if (topic.bytes) added.set_bytes(*topic.bytes);
    added.set_problem(topic.problem);
  }
  out.mutable_groups()->Add(plan.groups.begin(), plan.groups.end());
  out.set_acl_count(plan.acl_count);
  out.mutable_notes()->Add(plan.notes.begin(), plan.notes.end());
}

void encode_mirrored_topic(const MirroredTopic& topic, v1::MirroredTopic& out) {
  out.set_name(topic.name);
  out.set_state(static_cast<v1::MirroredTopic::State>(topic.state));
  out.set_partition_count(topic.partition_count);
  out.set_copied(topic.copied);
  if (topic.lag) out.set_lag(*topic.lag);
  if (topic.time_left) out.set_time_left_ms(topic.time_left->count());
  out.set_problem(topic.problem);
  out.set_refusal(topic.refusal);
  encode_aborted(topic.aborted, out);
}

void encode_mirrors(const std::vector<MirrorStatus>& mirrors, v1::DescribeMirrorsResponse& out) {
  for (const MirrorStatus& mirror : mirrors) {
    v1::MirrorStatus& added = *out.add_mirrors();
    encode_mirror_definition(mirror.definition, *added.mutable_definition());
    added.set_paused(mirror.is_paused);
    added.set_problem(mirror.problem);
    for (const MirroredTopic& topic : mirror.topics) encode_mirrored_topic(topic, *added.add_topics());
    added.mutable_notes()->Add(mirror.notes.begin(), mirror.notes.end());
  }
}

void create_mirror(const Api& api, v1::CreateMirrorRequest& request, UnaryCall& call) {
  api.mirrors().create(decode_mirror_definition(request.mirror()), request.dry_run(),
                       reply_result<v1::CreateMirrorResponse>(call, encode_mirror_plan));
}

void describe_mirrors(const Api& api, v1::DescribeMirrorsRequest& request, UnaryCall& call) {
  api.mirrors().describe(request.name(), request.latest(),
                         reply_result<v1::DescribeMirrorsResponse>(call, encode_mirrors));
}

void alter_mirror(const Api& api, v1::AlterMirrorRequest& request, UnaryCall& call) {
  MirrorChanges changes;
  if (request.has_paused()) changes.paused = request.paused();
  if (request.has_bytes_per_second()) changes.bytes_per_second = request.bytes_per_second();
  if (request.has_source()) changes.source = decode_mirror_source(request.source());
  api.mirrors().alter(request.name(), std::move(changes), reply_status<v1::AlterMirrorResponse>(call));
}

void promote_mirror(const Api& api, v1::PromoteMirrorRequest& request, UnaryCall& call) {
  api.mirrors().promote(
      request.name(),
      {{request.topics().begin(), request.topics().end()}, request.force(), Millis(request.timeout_ms())},
      reply_status<v1::PromoteMirrorResponse>(call));
}

void delete_mirror(const Api& api, v1::DeleteMirrorRequest& request, UnaryCall& call) {
  api.mirrors().remove(request.name(), reply_status<v1::DeleteMirrorResponse>(call));
}

void report_mirrors(const Api& api, peer::ReportMirrorsRequest& request, UnaryCall& call) {
  const auto fill = [](peer::ReportMirrorsResponse report, auto& response) { response = std::move(report); };
  reply_result<peer::ReportMirrorsResponse>(call, fill)(api.mirrors().report(request.mirror()));
}

void copy_offsets(const Api& api, peer::CopyOffsetsRequest& request, UnaryCall& call) {
  const auto fill = [](bool is_running, auto& response) { response.set_running(is_running); };
  api.mirrors().copy_offsets(request, reply_result<peer::CopyOffsetsResponse>(call, fill));
}

}  // namespace

void add_mirror_methods(Routes& routes) {
  routes.add(create_mirror);
  routes.add(describe_mirrors);
  routes.add(alter_mirror);
  routes.add(promote_mirror);
  routes.add(delete_mirror);
}

void add_peer_mirror_methods(Routes& routes) {
  routes.add(report_mirrors);
  routes.add(copy_offsets);
}

}  // namespace baton::broker::grpc_door
