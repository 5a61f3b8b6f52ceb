// Each page's data is a JSON object of gRPC responses, which the script reads as they are. A part that fails
// is {"error": {"message": ...}}, so that the rest can still be shown.
#include <google/protobuf/util/json_util.h>

#include "base/text.h"
#include "baton/v1/broker.pb.h"
#include "baton/v1/cluster.pb.h"
#include "baton/v1/groups.pb.h"
#include "baton/v1/topics.pb.h"
#include "broker/api/api.h"
#include "broker/http/routes.h"
#include "broker/replication/leader_calls.h"

namespace baton::broker::http_door {
namespace {

constexpr int kPageRecords = 50;
constexpr int kFetchBytes = 256 << 10;
// One more than the script shows, so that it can tell what was cut.
constexpr std::size_t kShownBytes = 2049;
constexpr int kShownHeaders = 32;
constexpr Millis kLongestSearch{2000};
constexpr PartitionIndex kShownPartitions = 1000;

std::string to_json(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.always_print_primitive_fields = true;
  std::string json;
  return google::protobuf::util::MessageToJsonString(message, &json, options).ok() ? json : "{}";
}

template <typename Message>
std::string to_json(const Result<Message>& outcome) {
  if (outcome) return to_json(*outcome);
  v1::Outcome failed;
  failed.mutable_error()->set_message(printable(outcome.error().message));
  return to_json(failed);
}

Response json_response(const std::map<std::string, std::string>& parts) {
  std::string body;
  for (const auto& [name, json] : parts)
    body += fmt::format(R"({}"{}":{})", body.empty() ? "" : ",", name, json);
  return {HttpStatus::kOk, "{" + body + "}", "application/json"};
}

Result<Response> cluster_page(const Peers& peers, const Api& api, const Request& /*request*/) {
  BATON_ASSIGN(const auto status,
               peers.call<v1::GetClusterStatusResponse>(api.node_id(), "/baton.v1.Cluster/GetClusterStatus",
                                                        v1::GetClusterStatusRequest(), api.rights()));
  return json_response({{"status", to_json(status)}, {"self", std::to_string(api.node_id())}});
}

Result<v1::MetadataResponse> ask_for_metadata(const Peers& peers, const Api& api,
                                              const v1::MetadataRequest& question) {
  return peers.call<v1::MetadataResponse>(api.node_id(), "/baton.v1.Broker/Metadata", question, api.rights());
}

Result<Response> topics_page(const Peers& peers, const Api& api, const Request& /*request*/) {
  v1::MetadataRequest question;
  question.set_all_topics(true);
  question.set_omit_partitions(true);
  BATON_ASSIGN(const auto metadata, ask_for_metadata(peers, api, question));
  return json_response({{"metadata", to_json(metadata)}});
}

std::string offsets_json(const Peers& peers, const std::vector<TopicPartition>& partitions,
                         OffsetQuery::Target target) {
  std::map<std::string, std::string> offsets;
  for (const auto& [where, offset] : ask_for_offsets(peers, partitions, target))
    offsets[std::to_string(where.partition)] = std::to_string(offset);
  return json_response(offsets).body;
}

Result<Response> topic_page(const Peers& peers, const Api& api, const Request& request) {
  BATON_ASSIGN(const TopicPtr topic, api.find_topic(request.parameter("name")));
  v1::MetadataRequest question;
  question.add_topics(topic->name);
  BATON_ASSIGN(auto metadata, ask_for_metadata(peers, api, question));
  auto& listed = *metadata.mutable_topics(0)->mutable_partitions();
  if (listed.size() > kShownPartitions)
    listed.DeleteSubrange(kShownPartitions, listed.size() - kShownPartitions);
  std::vector<TopicPartition> partitions;
  for (const v1::PartitionMetadata& partition : listed)
    partitions.push_back({topic->name, partition.partition()});

  v1::DescribeTopicSettingsRequest about;
  about.set_name(topic->name);
  return json_response(
      {{"topic", to_json(metadata.topics(0))},
       {"starts", offsets_json(peers, partitions, OffsetQuery::Target::kEarliest)},
       {"ends", offsets_json(peers, partitions, OffsetQuery::Target::kLatest)},
       {"settings", to_json(peers.call<v1::DescribeTopicSettingsResponse>(
                        api.node_id(), "/baton.v1.Topics/DescribeTopicSettings", about, api.rights()))}});
}

void shorten(v1::Record& record) {
  const auto cut = [](std::string* bytes) { bytes->resize(std::min(bytes->size(), kShownBytes)); };
  if (record.has_key()) cut(record.mutable_key());
  if (record.has_value()) cut(record.mutable_value());
  if (record.headers_size() > kShownHeaders)
    record.mutable_headers()->DeleteSubrange(kShownHeaders, record.headers_size() - kShownHeaders);
  for (v1::Header& header : *record.mutable_headers()) {
    if (header.has_value()) cut(header.mutable_value());
  }
}

Result<v1::FetchedPartition> fetch_once(const Peers& peers, const Api& api, const TopicPartition& where,
                                        Offset offset) {
  v1::FetchRequest fetch;
  fetch.set_max_bytes(kFetchBytes);
  v1::FetchPosition& position = *fetch.add_seek();
  position.set_topic(where.topic);
  position.set_partition(where.partition);
  position.set_offset(offset);
  const NodeId leader = peers.leader_of(where);
  if (leader == kNoNode) return fail(ErrorCode::kLeaderNotAvailable, "{} has no leader", to_string(where));
  BATON_ASSIGN(auto response,
               peers.call<v1::FetchResponse>(leader, "/baton.v1.Broker/Fetch", fetch, api.rights()));
  v1::FetchedPartition fetched =
      response.partitions().empty() ? v1::FetchedPartition() : std::move(*response.mutable_partitions(0));
  if (!fetched.has_error()) return fetched;
  return fail(static_cast<ErrorCode>(fetched.error().code()), "{}", fetched.error().message());
}

// A view or a compacted topic may take several fetches to fill a page.
Result<Response> records_page(const Peers& peers, const Api& api, const Request& request) {
  BATON_ASSIGN(const TopicPtr topic, api.find_topic(request.parameter("topic")));
  const std::optional<std::int64_t> partition = parse_integer(request.parameter("partition"));
  const std::optional<Offset> offset = parse_integer(request.parameter("offset"));
  if (!partition || !std::in_range<PartitionIndex>(*partition) || !offset) {
    return fail(ErrorCode::kInvalidRequest, "the partition and the offset must be whole numbers");
  }
  const TopicPartition where{topic->name, static_cast<PartitionIndex>(*partition)};
  BATON_TRY(check_partition(*topic, where.partition));

  v1::FetchedPartition page;
  page.set_next_offset(*offset);
  const Instant deadline = steady_now() + kLongestSearch;
  do {
    BATON_ASSIGN(v1::FetchedPartition fetched, fetch_once(peers, api, where, page.next_offset()));
    page.set_high_watermark(fetched.high_watermark());
    page.set_next_offset(fetched.next_offset());
    for (v1::Record& record : *fetched.mutable_records()) {
      if (page.records_size() == kPageRecords) {
        page.set_next_offset(record.offset());
        break;
      }
      shorten(*page.add_records() = std::move(record));
    }
  } while (page.records_size() < kPageRecords && page.next_offset() < page.high_watermark() &&
           steady_now() < deadline);
  return json_response({{"page", to_json(page)}});
}

// By node.
Result<Response> groups_page(const Peers& peers, const Api& api, const Request& /*request*/) {
  std::map<std::string, std::string> parts;
  const auto roster = api.roster();
  for (const auto& [id, node] : roster->nodes) {
    if (node.endpoints.empty()) continue;
    parts[std::to_string(id)] = to_json(peers.call<v1::ListGroupsResponse>(
        id, "/baton.v1.Groups/ListGroups", v1::ListGroupsRequest(), api.rights()));
  }
  return json_response(parts);
}

template <typename Answer, typename Question>
Result<Answer> ask_about_group(const Peers& peers, const Api& api, NodeId node, const char* method,
                               const std::string& group) {
  Question question;
  question.set_group(group);
  return peers.call<Answer>(node, method, question, api.rights());
}

Result<Response> group_page(const Peers& peers, const Api& api, const Request& request) {
  const std::string id = request.parameter("id");
  if (!is_utf8(id)) return fail(ErrorCode::kInvalidRequest, "a group's id is UTF-8");
  BATON_ASSIGN(const NodeInfo node, api.find_coordinator(id));
  const auto group = ask_about_group<v1::DescribeGroupResponse, v1::DescribeGroupRequest>(
      peers, api, node.id, "/baton.v1.Groups/DescribeGroup", id);
  BATON_TRY(group);
  return json_response(
      {{"group", to_json(group)},
       {"coordinator", std::to_string(node.id)},
       {"lag", to_json(ask_about_group<v1::MeasureLagResponse, v1::MeasureLagRequest>(
                   peers, api, node.id, "/baton.v1.Groups/MeasureLag", id))},
       {"history", to_json(ask_about_group<v1::GroupHistoryResponse, v1::GroupHistoryRequest>(
                       peers, api, node.id, "/baton.v1.Groups/GroupHistory", id))}});
}

}  // namespace

void add_console_data(Routes& routes) {
  const auto add = [&](const std::string& name, auto* page) { routes["/console/data/" + name] = page; };
  add("cluster", cluster_page);
  add("topics", topics_page);
  add("topic", topic_page);
  add("records", records_page);
  add("groups", groups_page);
  add("group", group_page);
}

}  // namespace baton::broker::http_door
