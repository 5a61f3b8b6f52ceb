#include <algorithm>
#include <array>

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
constexpr std::int8_t kLoggerResource = 8;
constexpr std::int8_t kClientMetricsResource = 16;
constexpr std::int8_t kGroupResource = 32;

// kafka-reassign-partitions sets these on each broker. Baton has one rate for moves, which both stand for.
constexpr auto kMoveRateNames = std::to_array<std::string_view>(
    {"follower.replication.throttled.rate", "leader.replication.throttled.rate"});
// Consoles read it to learn which calls a broker takes.
constexpr std::pair<std::string_view, std::string_view> kProtocolVersion{"inter.broker.protocol.version",
                                                                         "4.4"};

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

// Without a name, only what has been set for all brokers while they run. The result borrows from `facts`.
Result<std::vector<DescribedSetting>> find_broker_settings(const Api& api, const std::string& name,
                                                           SettingMap& facts) {
  if (!name.empty() && name != std::to_string(api.node_id()))
    return fail(ErrorCode::kInvalidRequest, "this is broker {}, not {}", api.node_id(), quote(name));
  BATON_ASSIGN(std::vector<DescribedSetting> settings, api.cluster().node_settings());
  if (const std::uint64_t rate = api.roster()->move_bytes_per_second; rate > 0) {
    for (const std::string_view rate_name : kMoveRateNames)
      settings.push_back({rate_name, std::to_string(rate), SettingSource::kCluster, SettingType::kInteger});
  }
  if (name.empty()) {
    std::erase_if(settings,
                  [](const DescribedSetting& setting) { return setting.source != SettingSource::kCluster; });
    return settings;
  }
  BATON_ASSIGN(facts, api.cluster().node_facts());
  facts.emplace(kProtocolVersion);
  for (const auto& [fact, value] : facts) settings.push_back({fact, value, SettingSource::kNode});
  return settings;
}

Result<std::vector<DescribedSetting>> find_settings(const Api& api,
                                                    const kafka::DescribeConfigsResource& resource,
                                                    SettingMap& facts) {
  const std::string& name = resource.resource_name;
  if (resource.resource_type == kTopicResource) return api.topics().describe_settings(name);
  if (resource.resource_type == kGroupResource) return api.groups().describe_settings(name);
  if (resource.resource_type != kBrokerResource) return no_such_resource_type(resource.resource_type);
  return find_broker_settings(api, name, facts);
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
  SettingMap facts;
  const Result<std::vector<DescribedSetting>> settings = find_settings(api, resource, facts);
  if (!settings) return with_outcome(std::move(result), settings);
  for (const DescribedSetting& setting : *settings) {
    if (!asks_for(resource, setting.name)) continue;
    kafka::DescribeConfigsResourceResult config{.name = std::string(setting.name),
                                                .value = setting.value,
                                                .read_only = resource.resource_type == kBrokerResource &&
                                                             setting.source != SettingSource::kCluster &&
                                                             !LiveSettings::includes(setting.name),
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

Status check_alterable(std::int8_t type) {
  if (type == kTopicResource || type == kGroupResource || type == kBrokerResource) return {};
  return no_such_resource_type(type);
}

// Takes the rate of moves out of `changes`. Nothing if they leave it alone, and 0 for no limit.
Result<std::optional<std::uint64_t>> take_move_rate(SettingChanges& changes) {
  std::optional<std::uint64_t> rate;
  for (const std::string_view name : kMoveRateNames) {
    if (std::erase(changes.reset, name) > 0 && !rate) rate = 0;
    const auto given = changes.set.extract(std::string(name));
    if (!given) continue;
    std::uint64_t value = 0;
    BATON_TRY(integer_setting(name, value, {.min = 1}, "").assign(given.mapped()));
    rate = rate.value_or(0) > 0 ? std::min(*rate, value) : value;
  }
  return rate;
}

void configure_brokers(const Api& api, SettingChanges changes, Callback<Status> done) {
  const Result<std::optional<std::uint64_t>> rate = take_move_rate(changes);
  if (!rate) return done(std::unexpected(rate.error()));
  if (const bool is_for_one = !changes.topic.empty(); is_for_one) {
    if (!changes.set.empty() || !changes.append.empty() || !changes.subtract.empty()) {
      return done(fail(ErrorCode::kInvalidRequest,
                       "one broker's settings change only when batond is started with others; "
                       "topic defaults and log.level change for all brokers together (--entity-default)"));
    }
    // It has nothing of its own to reset.
    changes = {.validate_only = changes.validate_only};
  }
  const bool sets_rate = *rate && !changes.validate_only;
  api.cluster().configure(std::move(changes), [api, sets_rate, rate = *rate,
                                               done = std::move(done)](const Status& changed) mutable {
    if (!changed || !sets_rate) return done(changed);
    api.cluster().set_move_rate(*rate, std::move(done));
  });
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
    if (resource.resource_type == kBrokerResource)
      return configure_brokers(api, std::move(*changes), std::move(report));
    if (resource.resource_type == kGroupResource)
      return api.groups().configure(std::move(*changes), /*must_be_queue=*/false, std::move(report));
    api.topics().configure(std::move(*changes), std::move(report));
  };
  answer_each(request.resources, reply, &Response::responses, alter);
}

// Version 0 asks only for subscriptions to clients' metrics, of which there are none.
void list_config_resources(const Api& api, kafka::ListConfigResourcesRequest& request,
                           Reply<kafka::ListConfigResourcesResponse> reply) {
  const Result<std::vector<std::string>> groups = api.cluster().configured_groups();
  if (!groups) return reply({.error_code = groups.error().code});
  std::set<std::int8_t> types(request.resource_types.begin(), request.resource_types.end());
  if (types.empty() && reply.context().version > 0) types = {kTopicResource, kBrokerResource, kGroupResource};
  kafka::ListConfigResourcesResponse response;
  const auto roster = api.roster();
  for (const std::int8_t type : types) {
    const auto add = [&](std::string name) { response.config_resources.push_back({std::move(name), type}); };
    if (type == kTopicResource) {
      for (const TopicPtr& topic : api.topics().all()) add(topic->name);
    } else if (type == kBrokerResource) {
      for (const auto& [id, node] : roster->nodes) add(std::to_string(id));
    } else if (type == kGroupResource) {
      std::ranges::for_each(*groups, add);
    } else if (type != kLoggerResource && type != kClientMetricsResource) {
      return reply({.error_code = ErrorCode::kUnsupportedVersion});
    }
  }
  reply(response);
}

}  // namespace

void add_config_apis(Routes& routes) {
  routes.add(list_config_resources);
  routes.add(describe_configs);
  routes.add(alter_configs<kafka::AlterConfigsRequest>);
  routes.add(alter_configs<kafka::IncrementalAlterConfigsRequest>);
}

}  // namespace baton::broker::kafka_door
