// Each page's data is a JSON object of gRPC responses, which the script reads as they are. A part that fails
// is {"error": {"message": ...}}, so that the rest can still be shown.
#include <google/protobuf/util/json_util.h>

#include "base/server/gather.h"
#include "base/text.h"
#include "baton/v1/broker.pb.h"
#include "baton/v1/cluster.pb.h"
#include "baton/v1/groups.pb.h"
#include "baton/v1/mirrors.pb.h"
#include "baton/v1/queues.pb.h"
#include "baton/v1/topics.pb.h"
#include "broker/api/cluster_api.h"
#include "broker/api/groups_api.h"
#include "broker/api/records_api.h"
#include "broker/api/topics_api.h"
#include "broker/http/routes.h"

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

std::string to_json(const Failure& failure) {
  v1::Outcome failed;
  failed.mutable_error()->set_message(printable(failure.message));
  return to_json(failed);
}

// The names need no escaping, and the values are JSON already.
std::string json_object(const std::map<std::string, std::string>& fields) {
  std::string body;
  for (const auto& [name, json] : fields)
    body += fmt::format(R"({}"{}":{})", body.empty() ? "" : ",", name, json);
  return "{" + body + "}";
}

Response json_response(const std::map<std::string, std::string>& fields) {
  return {HttpStatus::kOk, json_object(fields), "application/json"};
}

// Puts a request to any node, this one included. `done` runs on the loop.
void ask(const Visit& visit, NodeId node, const google::protobuf::Message& request,
         Callback<NodeReply> done) {
  if (node == visit.api.node_id()) return visit.local_calls.call(visit.api, request, std::move(done));
  visit.api.cluster().ask_node(node, request,
                               [loop = visit.loop, done = std::move(done)](NodeReply reply) mutable {
                                 loop->post(std::bind_front(std::move(done), std::move(reply)));
                               });
}

// One field of a page, and how to get its JSON.
struct Field {
  enum class Need : std::uint8_t { kOptional, kRequired };

  std::string name;
  std::function<void(Callback<Result<std::string>>)> load;
  Need need = Need::kOptional;
};

Field number_field(std::string name, NodeId value) {
  return {std::move(name), [value](Callback<Result<std::string>> done) { done(std::to_string(value)); }};
}

using Show = std::string (*)(google::protobuf::Message& response);

template <typename Question>
Field asked_field(std::string name, const Visit& visit, NodeId node, Question question,
                  Field::Need need = Field::Need::kOptional, Show show = nullptr) {
  auto load = [&visit, node, question = std::move(question), show](Callback<Result<std::string>> done) {
    ask(visit, node, question, [show, done = std::move(done)](const NodeReply& reply) mutable {
      if (!reply) return done(std::unexpected(reply.error()));
      done(show != nullptr ? show(**reply) : to_json(**reply));
    });
  };
  return {std::move(name), std::move(load), need};
}

// Loads the fields side by side, so that a node which hangs delays the page only once.
void respond_with(const std::vector<Field>& fields, Callback<Result<Response>> done) {
  const auto load = [](const Field& field, Callback<Result<std::string>> loaded) {
    field.load(std::move(loaded));
  };
  gather<Result<std::string>>(
      fields, load, [fields, done = std::move(done)](Each<std::string> values) mutable {
        std::map<std::string, std::string> page;
        for (std::size_t i = 0; i < fields.size(); ++i) {
          if (!values[i] && fields[i].need == Field::Need::kRequired)
            return done(std::unexpected(values[i].error()));
          page[fields[i].name] = values[i] ? std::move(*values[i]) : to_json(values[i].error());
        }
        done(json_response(page));
      });
}

void cluster_page(const Visit& visit, Callback<Result<Response>> done) {
  const NodeId self = visit.api.node_id();
  respond_with({asked_field("status", visit, self, v1::GetClusterStatusRequest(), Field::Need::kRequired),
                number_field("self", self)},
               std::move(done));
}

void topics_page(const Visit& visit, Callback<Result<Response>> done) {
  v1::MetadataRequest question;
  question.set_all_topics(true);
  question.set_omit_partitions(true);
  respond_with({asked_field("metadata", visit, visit.api.node_id(), question, Field::Need::kRequired)},
               std::move(done));
}

Field offsets_field(std::string name, const Visit& visit, const TopicInfo& topic,
                    OffsetQuery::Target target) {
  std::vector<TopicPartition> partitions;
  for (PartitionIndex index = 0; index < std::min(topic.partition_count, kShownPartitions); ++index)
    partitions.push_back({topic.name, index});
  auto load = [&visit, partitions = std::move(partitions), target](Callback<Result<std::string>> done) {
    visit.api.records().find_offsets_anywhere(
        partitions, target, [done = std::move(done)](const auto& found) mutable {
          std::map<std::string, std::string> offsets;
          for (const auto& [where, offset] : found)
            offsets[std::to_string(where.partition)] = std::to_string(offset);
          done(json_object(offsets));
        });
  };
  return {std::move(name), std::move(load)};
}

std::string show_first_topic(google::protobuf::Message& response) {
  v1::TopicMetadata& topic = *static_cast<v1::MetadataResponse&>(response).mutable_topics(0);
  auto& listed = *topic.mutable_partitions();
  if (listed.size() > kShownPartitions)
    listed.DeleteSubrange(kShownPartitions, listed.size() - kShownPartitions);
  return to_json(topic);
}

void topic_page(const Visit& visit, Callback<Result<Response>> done) {
  const Result<TopicPtr> topic = visit.api.topics().find(visit.request.parameter("name"));
  if (!topic) return done(std::unexpected(topic.error()));
  v1::MetadataRequest metadata;
  metadata.add_topics((*topic)->name);
  v1::DescribeTopicSettingsRequest settings;
  settings.set_name((*topic)->name);
  const NodeId self = visit.api.node_id();
  respond_with({asked_field("topic", visit, self, metadata, Field::Need::kRequired, show_first_topic),
                offsets_field("starts", visit, **topic, OffsetQuery::Target::kEarliest),
                offsets_field("ends", visit, **topic, OffsetQuery::Target::kLatest),
                asked_field("settings", visit, self, settings)},
               std::move(done));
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

struct RecordSearch {
  Visit visit;
  TopicPartition where;
  NodeId leader = kNoNode;
  Instant deadline = steady_now() + kLongestSearch;
  v1::FetchedPartition page{};
};

Result<RecordSearch> begin_search(const Visit& visit) {
  const Request& request = visit.request;
  BATON_ASSIGN(const TopicPtr topic, visit.api.topics().find(request.parameter("topic")));
  const std::optional<std::int64_t> partition = parse_integer(request.parameter("partition"));
  const std::optional<Offset> offset = parse_integer(request.parameter("offset"));
  if (!partition || !std::in_range<PartitionIndex>(*partition) || !offset) {
    return fail(ErrorCode::kInvalidRequest, "the partition and the offset must be whole numbers");
  }
  const TopicPartition where{topic->name, static_cast<PartitionIndex>(*partition)};
  BATON_TRY(check_partition(*topic, where.partition));
  RecordSearch search{visit, where, visit.api.roster()->working_leader(topic->partition(where.partition))};
  if (search.leader == kNoNode)
    return fail(ErrorCode::kLeaderNotAvailable, "{} has no leader", to_string(where));
  search.page.set_next_offset(*offset);
  return search;
}

Status add_to_page(v1::FetchedPartition& page, const NodeReply& reply) {
  BATON_TRY(reply);
  auto& response = static_cast<v1::FetchResponse&>(**reply);
  v1::FetchedPartition& fetched =
      response.partitions().empty() ? *response.add_partitions() : *response.mutable_partitions(0);
  if (fetched.has_error())
    return fail(static_cast<ErrorCode>(fetched.error().code()), "{}", fetched.error().message());
  page.set_high_watermark(fetched.high_watermark());
  page.set_last_stable_offset(fetched.last_stable_offset());
  page.set_next_offset(fetched.next_offset());
  for (v1::Record& record : *fetched.mutable_records()) {
    if (page.records_size() == kPageRecords) {
      page.set_next_offset(record.offset());
      break;
    }
    shorten(*page.add_records() = std::move(record));
  }
  return {};
}

// A view or a compacted topic may take several fetches to fill a page.
void continue_search(const std::shared_ptr<RecordSearch>& search, Callback<Result<Response>> done) {
  v1::FetchRequest fetch;
  fetch.set_max_bytes(kFetchBytes);
  v1::FetchPosition& position = *fetch.add_seek();
  position.set_topic(search->where.topic);
  position.set_partition(search->where.partition);
  position.set_offset(search->page.next_offset());
  ask(search->visit, search->leader, fetch, [search, done = std::move(done)](const NodeReply& reply) mutable {
    v1::FetchedPartition& page = search->page;
    if (const Status added = add_to_page(page, reply); !added) return done(std::unexpected(added.error()));
    if (page.records_size() < kPageRecords && page.next_offset() < page.last_stable_offset() &&
        steady_now() < search->deadline)
      return continue_search(search, std::move(done));
    done(json_response({{"page", to_json(page)}}));
  });
}

void records_page(const Visit& visit, Callback<Result<Response>> done) {
  Result<RecordSearch> search = begin_search(visit);
  if (!search) return done(std::unexpected(search.error()));
  continue_search(std::make_shared<RecordSearch>(std::move(*search)), std::move(done));
}

// By node.
void groups_page(const Visit& visit, Callback<Result<Response>> done) {
  std::vector<Field> fields;
  for (const auto roster = visit.api.roster(); const auto& [id, node] : roster->nodes) {
    if (!node.endpoints.empty())
      fields.push_back(asked_field(std::to_string(id), visit, id, v1::ListGroupsRequest()));
  }
  respond_with(fields, std::move(done));
}

void group_page(const Visit& visit, Callback<Result<Response>> done) {
  const std::string id = visit.request.parameter("id");
  if (!is_utf8(id)) return done(fail(ErrorCode::kInvalidRequest, "a group's id is UTF-8"));
  const Result<NodeInfo> node = visit.api.groups().find_coordinator(id);
  if (!node) return done(std::unexpected(node.error()));
  const auto about_group = [&id](auto question) {
    question.set_group(id);
    return question;
  };
  respond_with(
      {asked_field("group", visit, node->id, about_group(v1::DescribeGroupRequest()), Field::Need::kRequired),
       asked_field("lag", visit, node->id, about_group(v1::MeasureLagRequest())),
       asked_field("history", visit, node->id, about_group(v1::GroupHistoryRequest())),
       number_field("coordinator", node->id)},
      std::move(done));
}

void queues_page(const Visit& visit, Callback<Result<Response>> done) {
  respond_with(
      {asked_field("list", visit, visit.api.node_id(), v1::ListQueuesRequest(), Field::Need::kRequired)},
      std::move(done));
}

void queue_page(const Visit& visit, Callback<Result<Response>> done) {
  v1::DescribeQueueRequest question;
  question.set_name(visit.request.parameter("name"));
  if (!is_utf8(question.name())) return done(fail(ErrorCode::kInvalidRequest, "a queue's name is UTF-8"));
  respond_with({asked_field("described", visit, visit.api.node_id(), question, Field::Need::kRequired)},
               std::move(done));
}

void mirrors_page(const Visit& visit, Callback<Result<Response>> done) {
  respond_with({asked_field("described", visit, visit.api.node_id(), v1::DescribeMirrorsRequest(),
                            Field::Need::kRequired)},
               std::move(done));
}

}  // namespace

void add_console_data(Routes& routes) {
  routes["/console/data/cluster"] = cluster_page;
  routes["/console/data/topics"] = topics_page;
  routes["/console/data/topic"] = topic_page;
  routes["/console/data/records"] = records_page;
  routes["/console/data/groups"] = groups_page;
  routes["/console/data/group"] = group_page;
  routes["/console/data/queues"] = queues_page;
  routes["/console/data/queue"] = queue_page;
  routes["/console/data/mirrors"] = mirrors_page;
}

}  // namespace baton::broker::http_door
