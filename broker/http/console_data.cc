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
    visit.ask(node, question, Millis::zero(), [show, done = std::move(done)](const NodeReply& reply) mutable {
      if (!reply) return done(std::unexpected(reply.error()));
      done(show != nullptr ? show(**reply) : to_json(**reply));
    });
  };
  return {std::move(name), std::move(load), need};
}

// Loads the fields side by side, so that a node which hangs delays the page only once.
void respond_with(const std::vector<Field>& fields, Reply done) {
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
        done(Response{HttpStatus::kOk, json_object(page), kJsonType});
      });
}

void cluster_page(const Visit& visit, Reply done) {
  const NodeId self = visit.api.node_id();
  respond_with({asked_field("status", visit, self, v1::GetClusterStatusRequest(), Field::Need::kRequired),
                number_field("self", self)},
               std::move(done));
}

void topics_page(const Visit& visit, Reply done) {
  v1::MetadataRequest question;
  question.set_all_topics(true);
  question.set_omit_partitions(true);
  respond_with({asked_field("metadata", visit, visit.api.node_id(), question, Field::Need::kRequired),
                asked_field("usage", visit, visit.api.node_id(), v1::MeasureTopicsRequest())},
               std::move(done));
}

Field offsets_field(std::string name, const Visit& visit, const TopicInfo& topic,
                    OffsetQuery::Target target) {
  std::vector<TopicPartition> partitions;
  for (PartitionIndex index = 0; index < topic.partition_count; ++index)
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
  return to_json(static_cast<v1::MetadataResponse&>(response).topics(0));
}

void topic_page(const Visit& visit, Reply done) {
  const Result<TopicPtr> topic = visit.api.topics().find(visit.request.parameter("name"));
  if (!topic) return done(std::unexpected(topic.error()));
  v1::MetadataRequest metadata;
  metadata.add_topics((*topic)->name);
  v1::DescribeTopicSettingsRequest settings;
  settings.set_name((*topic)->name);
  v1::MeasureTopicsRequest usage;
  usage.set_name((*topic)->name);
  const NodeId self = visit.api.node_id();
  respond_with({asked_field("topic", visit, self, metadata, Field::Need::kRequired, show_first_topic),
                offsets_field("starts", visit, **topic, OffsetQuery::Target::kEarliest),
                offsets_field("ends", visit, **topic, OffsetQuery::Target::kLatest),
                asked_field("settings", visit, self, settings), asked_field("usage", visit, self, usage)},
               std::move(done));
}

// By node.
void groups_page(const Visit& visit, Reply done) {
  std::vector<Field> fields;
  for (const auto roster = visit.api.roster(); const auto& [id, node] : roster->nodes) {
    if (!node.endpoints.empty())
      fields.push_back(asked_field(std::to_string(id), visit, id, v1::ListGroupsRequest()));
  }
  respond_with(fields, std::move(done));
}

void group_page(const Visit& visit, Reply done) {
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

void queues_page(const Visit& visit, Reply done) {
  respond_with(
      {asked_field("list", visit, visit.api.node_id(), v1::ListQueuesRequest(), Field::Need::kRequired)},
      std::move(done));
}

void queue_page(const Visit& visit, Reply done) {
  v1::DescribeQueueRequest question;
  question.set_name(visit.request.parameter("name"));
  if (!is_utf8(question.name())) return done(fail(ErrorCode::kInvalidRequest, "a queue's name is UTF-8"));
  respond_with({asked_field("described", visit, visit.api.node_id(), question, Field::Need::kRequired)},
               std::move(done));
}

void mirrors_page(const Visit& visit, Reply done) {
  respond_with({asked_field("described", visit, visit.api.node_id(), v1::DescribeMirrorsRequest(),
                            Field::Need::kRequired)},
               std::move(done));
}

}  // namespace

void add_console_data(Routes& routes) {
  routes["GET /console/data/cluster"].page = cluster_page;
  routes["GET /console/data/topics"].page = topics_page;
  routes["GET /console/data/topic"].page = topic_page;
  routes["GET /console/data/groups"].page = groups_page;
  routes["GET /console/data/group"].page = group_page;
  routes["GET /console/data/queues"].page = queues_page;
  routes["GET /console/data/queue"].page = queue_page;
  routes["GET /console/data/mirrors"].page = mirrors_page;
}

}  // namespace baton::broker::http_door
