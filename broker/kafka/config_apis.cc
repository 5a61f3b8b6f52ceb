#include <algorithm>

#include "broker/api/cluster_api.h"
#include "broker/api/groups_api.h"
#include "broker/api/topics_api.h"
#include "broker/kafka/apis.h"
#include "broker/kafka/configs.h"
#include "proto/kafka/topic_messages.h"

namespace baton::broker::kafka_door {
namespace {

constexpr std::int8_t kTopicResource = 2;
constexpr std::int8_t kBrokerResource = 4;
constexpr std::int8_t kGroupResource = 32;

// Kafka's numbers.
enum class Operation : std::int8_t { kSet = 0, kDelete = 1, kAppend = 2, kSubtract = 3 };
enum class ConfigType : std::int8_t { kBoolean = 1, kString = 2, kLong = 5, kDouble = 6, kList = 7 };

constexpr auto kResourceKey = [](const auto& resource) {
  return std::pair(resource.resource_type, resource.resource_name);
};

ConfigType encode_type(SettingType type) {
  switch (type) {
    case SettingType::kBoolean:
      return ConfigType::kBoolean;
    case SettingType::kInteger:
      return ConfigType::kLong;
    case SettingType::kFraction:
      return ConfigType::kDouble;
    case SettingType::kList:
      return ConfigType::kList;
    case SettingType::kChoice:
    case SettingType::kText:
      break;
  }
  return ConfigType::kString;
}

std::unexpected<Failure> no_such_resource_type(std::int8_t type) {
  return fail(ErrorCode::kInvalidRequest,
              "only topics, groups and brokers have settings, not resources of type {}", type);
}

Result<std::vector<DescribedSetting>> find_settings(const Api& api,
                                                    const kafka::DescribeConfigsResource& resource) {
  const std::string& name = resource.resource_name;
  if (resource.resource_type == kTopicResource) return api.topics().describe_settings(name);
  if (resource.resource_type == kGroupResource) return api.groups().describe_settings(name);
  if (resource.resource_type != kBrokerResource) return no_such_resource_type(resource.resource_type);
  // No name asks for what has been set on all brokers while they run, and nothing can be.
  if (name.empty()) return std::vector<DescribedSetting>();
  if (name != std::to_string(api.node_id())) {
    return fail(ErrorCode::kInvalidRequest, "this is broker {}, not {}", api.node_id(), quote(name));
  }
  return api.cluster().node_settings();
}

// The value in force, and then those that it hides.
std::vector<kafka::DescribeConfigsSynonym> encode_synonyms(const DescribedSetting& setting) {
  std::vector<kafka::DescribeConfigsSynonym> synonyms;
  const auto add = [&](const std::string& value, SettingSource source) {
    const std::string_view name =
        source == SettingSource::kTopic ? setting.name : broker_level_name(setting.name);
    synonyms.push_back({std::string(name), value, encode_source(source)});
  };
  add(setting.value, setting.source);
  for (const OverriddenValue& hidden : setting.overridden) add(hidden.value, hidden.source);
  return synonyms;
}

bool asks_for(const kafka::DescribeConfigsResource& resource, std::string_view name) {
  const auto& keys = resource.configuration_keys;
  return !keys || keys->empty() || std::ranges::find(*keys, name) != keys->end();
}

kafka::DescribeConfigsResult describe_resource(const Api& api, const kafka::DescribeConfigsRequest& request,
                                               const kafka::DescribeConfigsResource& resource) {
  kafka::DescribeConfigsResult result{.resource_type = resource.resource_type,
                                      .resource_name = resource.resource_name};
  const Result<std::vector<DescribedSetting>> settings = find_settings(api, resource);
  if (!settings) return with_outcome(std::move(result), settings);
  for (const DescribedSetting& setting : *settings) {
    if (!asks_for(resource, setting.name)) continue;
    kafka::DescribeConfigsResourceResult config{.name = std::string(setting.name),
                                                .value = setting.value,
                                                .read_only = resource.resource_type == kBrokerResource,
                                                .config_source = encode_source(setting.source),
                                                .config_type = std::to_underlying(encode_type(setting.type)),
                                                .documentation = std::nullopt};
    if (request.include_synonyms) config.synonyms = encode_synonyms(setting);
    if (request.include_documentation) config.documentation = setting.meaning;
    result.configs.push_back(std::move(config));
  }
  return result;
}

void describe_configs(const Api& api, kafka::DescribeConfigsRequest& request,
                      Reply<kafka::DescribeConfigsResponse> reply) {
  drop_repeats(request.resources, kResourceKey);
  kafka::DescribeConfigsResponse response;
  for (const kafka::DescribeConfigsResource& resource : request.resources) {
    response.results.push_back(describe_resource(api, request, resource));
  }
  reply(response);
}

// AlterConfigs replaces all of a topic's own settings.
Result<SettingChanges> decode_changes(const std::vector<kafka::AlterableConfig>& configs) {
  BATON_ASSIGN(SettingMap settings, decode_settings(configs));
  return SettingChanges{.set = std::move(settings), .reset_others = true};
}

Status add_change(const kafka::IncrementalAlterableConfig& config, SettingChanges& changes) {
  switch (static_cast<Operation>(config.config_operation)) {
    case Operation::kSet:
      return add_setting(config.name, config.value, changes.set);
    case Operation::kDelete:
      changes.reset.push_back(config.name);
      return {};
    case Operation::kAppend:
      return add_setting(config.name, config.value, changes.append);
    case Operation::kSubtract:
      return add_setting(config.name, config.value, changes.subtract);
  }
  return fail(ErrorCode::kInvalidRequest, "setting {} has the unknown operation {}", quote(config.name),
              config.config_operation);
}

Result<SettingChanges> decode_changes(const std::vector<kafka::IncrementalAlterableConfig>& configs) {
  SettingChanges changes;
  for (const kafka::IncrementalAlterableConfig& config : configs) BATON_TRY(add_change(config, changes));
  return changes;
}

Status check_alterable(std::int8_t resource_type) {
  if (resource_type == kTopicResource || resource_type == kGroupResource) return {};
  if (resource_type != kBrokerResource) return no_such_resource_type(resource_type);
  return fail(ErrorCode::kInvalidRequest,
              "a broker's settings change only when batond is started with others");
}

template <typename Request, typename Response = typename Request::Response>
void alter_configs(const Api& api, Request& request, Reply<Response> reply) {
  const auto repeated = drop_repeats(request.resources, kResourceKey);
  const auto alter = [&](const auto& resource, Callback<kafka::AlterConfigsResourceResponse> done) {
    Callback<Status> report = report_to(
        std::move(done), {.resource_type = resource.resource_type, .resource_name = resource.resource_name});
    if (const Status alterable = check_alterable(resource.resource_type); !alterable)
      return report(alterable);
    if (repeated.contains(kResourceKey(resource))) return report(named_twice(resource.resource_name));
    Result<SettingChanges> changes = decode_changes(resource.configs);
    if (!changes) return report(std::unexpected(changes.error()));
    changes->topic = resource.resource_name;
    changes->may_reset_unknown = true;
    changes->validate_only = request.validate_only;
    if (resource.resource_type == kGroupResource)
      return api.groups().configure(std::move(*changes), /*must_be_queue=*/false, std::move(report));
    api.topics().configure(std::move(*changes), std::move(report));
  };
  answer_each(request.resources, reply, &Response::responses, alter);
}

}  // namespace

void add_config_apis(Routes& routes) {
  routes.add(describe_configs);
  routes.add(alter_configs<kafka::AlterConfigsRequest>);
  routes.add(alter_configs<kafka::IncrementalAlterConfigsRequest>);
}

}  // namespace baton::broker::kafka_door
