#include <baton/consumer_options.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "client/errors.h"
#include "client/properties.h"
#include "coordinator/assignors/assignor.h"

namespace baton::client {
namespace {

// Half of the largest message, so that a full answer fits with its framing.
constexpr std::int64_t kMaxFetchBytes = std::int64_t{64} << 20;

constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kAssignorClasses{{
    {"org.apache.kafka.clients.consumer.CooperativeStickyAssignor", "cooperative-sticky"},
    {"org.apache.kafka.clients.consumer.StickyAssignor", "sticky"},
    {"org.apache.kafka.clients.consumer.RangeAssignor", "range"},
    {"org.apache.kafka.clients.consumer.RoundRobinAssignor", "roundrobin"},
}};

// The name of the assignor that one of Kafka's Java classes stands for. Any other word stays as it is.
std::string_view assignor_named_by(std::string_view word) {
  for (const auto& [java_class, name] : kAssignorClasses) {
    if (word == java_class) return name;
  }
  return word;
}

// The built-in names, then the application's.
std::vector<std::string> known_assignors(const ConsumerOptions& options) {
  const std::vector<std::string_view> built_in = assignors::assignor_names();
  std::vector<std::string> names(built_in.begin(), built_in.end());
  for (const auto& custom : options.custom_assignors) {
    if (custom) names.push_back(custom->name());
  }
  return names;
}

Status check_assignors(const std::vector<std::string>& names, const std::vector<std::string>& known) {
  if (names.empty()) return fail(ErrorCode::kInvalidConfig, "it must name at least one assignor");
  for (const std::string& name : names) {
    if (std::ranges::find(known, name) == known.end()) {
      const std::vector<std::string_view> candidates(known.begin(), known.end());
      return fail(ErrorCode::kInvalidConfig, "there is no assignor {}{}", quote(name),
                  nearest_hint(name, candidates));
    }
    if (std::ranges::count(names, name) > 1) {
      return fail(ErrorCode::kInvalidConfig, "it names {} twice", quote(name));
    }
  }
  return {};
}

Status parse_assignors(std::string_view list, ConsumerOptions& options) {
  const std::vector<std::string> known = known_assignors(options);
  std::vector<std::string> names;
  for (const std::string_view listed : split_list(list)) {
    const std::string_view word = assignor_named_by(listed);
    const auto match = std::ranges::find_if(
        known, [&](const std::string& name) { return equals_ignoring_case(name, word); });
    names.push_back(match == known.end() ? std::string(word) : *match);
  }
  BATON_TRY(check_assignors(names, known));
  options.assignors = std::move(names);
  return {};
}

void check_custom_assignors(const ConsumerOptions& options) {
  constexpr ErrorCode kInvalid = ErrorCode::kInvalidConfig;
  const std::vector<std::string> known = known_assignors(options);
  for (const auto& custom : options.custom_assignors) {
    if (!custom) raise(kInvalid, "custom_assignors holds a null pointer");
    const std::string name = custom->name();
    if (name.empty() || !is_utf8(name)) {
      raise(kInvalid, "custom_assignors holds the name {}, which is empty or not UTF-8", quote(name));
    }
    if (std::ranges::count_if(known, [&](const auto& each) { return equals_ignoring_case(each, name); }) >
        1) {
      raise(kInvalid, "custom_assignors holds the name {}, which another assignor has", quote(name));
    }
    if (std::ranges::find(options.assignors, name) == options.assignors.end()) {
      raise(kInvalid, "custom_assignors holds {}, but partition.assignment.strategy does not name it",
            quote(name));
    }
  }
}

Status check_remote_assignor(const std::optional<std::string>& name) {
  return name ? check_assignors({*name}, known_assignors({})) : Status();
}

Status parse_remote_assignor(std::string_view name, ConsumerOptions& options) {
  ConsumerOptions listed;
  BATON_TRY(parse_assignors(name, listed));
  if (listed.assignors.size() > 1) return fail(ErrorCode::kInvalidConfig, "it takes one name");
  options.remote_assignor = listed.assignors.front();
  return {};
}

GroupProtocol protocol_of(const ConsumerOptions& options) {
  constexpr ErrorCode kInvalid = ErrorCode::kInvalidConfig;
  const bool has_custom = !options.custom_assignors.empty();
  if (has_custom && options.group_protocol == GroupProtocol::kIncremental) {
    raise(kInvalid,
          "custom_assignors need group.protocol=classic: in an incremental group the coordinator assigns");
  }
  const GroupProtocol protocol =
      options.group_protocol.value_or(has_custom ? GroupProtocol::kClassic : GroupProtocol::kIncremental);
  if (!options.remote_assignor) return protocol;
  if (protocol == GroupProtocol::kClassic) {
    raise(kInvalid,
          "group.remote.assignor does not apply under group.protocol=classic; use "
          "partition.assignment.strategy");
  }
  if (options.assignors != ConsumerOptions().assignors) {
    raise(kInvalid,
          "group.remote.assignor and partition.assignment.strategy both choose the assignor; set only one");
  }
  return protocol;
}

void check_agreement(const ConsumerOptions& options) {
  constexpr ErrorCode kInvalid = ErrorCode::kInvalidConfig;
  if (options.group_instance_id == "") raise(kInvalid, "group.instance.id must not be empty");
  if (options.group.empty() && options.group_instance_id)
    raise(kInvalid, "group.instance.id needs a group.id");
  if (options.group.empty() && options.enable_auto_commit == true) {
    raise(kInvalid, "enable.auto.commit=true needs a group.id");
  }
  if (options.heartbeat_interval >= options.session_timeout) {
    raise(kInvalid, "heartbeat.interval.ms ({}) must be below session.timeout.ms ({})",
          options.heartbeat_interval.count(), options.session_timeout.count());
  }
  if (options.fetch_min_bytes > options.fetch_max_bytes) {
    raise(kInvalid, "fetch.min.bytes ({}) must not be above fetch.max.bytes ({})", options.fetch_min_bytes,
          options.fetch_max_bytes);
  }
}

}  // namespace

PropertyTable properties_of(ConsumerOptions& options) {
  PropertyTable table = PropertyTable::common(options);
  table.add("group.id", options.group);
  table.add("group.instance.id", options.group_instance_id);
  table.add_choice("group.protocol", options.group_protocol,
                   {{"incremental", GroupProtocol::kIncremental},
                    {"consumer", GroupProtocol::kIncremental},
                    {"classic", GroupProtocol::kClassic}});
  table.add_custom(
      "group.remote.assignor",
      [&options](std::string_view name) { return parse_remote_assignor(name, options); },
      [&options] { return check_remote_assignor(options.remote_assignor); });
  table.add_choice(
      "auto.offset.reset", options.auto_offset_reset,
      {{"earliest", OffsetReset::kEarliest}, {"latest", OffsetReset::kLatest}, {"none", OffsetReset::kNone}});
  table.add_choice("isolation.level", options.isolation_level,
                   {{"read_committed", IsolationLevel::kReadCommitted},
                    {"read_uncommitted", IsolationLevel::kReadUncommitted}});
  table.add("client.rack", options.rack);
  table.add_choice("enable.auto.commit", options.enable_auto_commit, {{"true", true}, {"false", false}});
  table.add("auto.commit.interval.ms", options.auto_commit_interval, Millis(1));
  table.add_custom(
      "partition.assignment.strategy",
      [&options](std::string_view list) { return parse_assignors(list, options); },
      [&options] { return check_assignors(options.assignors, known_assignors(options)); });
  table.add("heartbeat.interval.ms", options.heartbeat_interval, Millis(1));
  table.add("session.timeout.ms", options.session_timeout, Millis(1));
  table.add("max.poll.interval.ms", options.max_poll_interval, Millis(1));
  table.add("max.poll.records", options.max_poll_records, 1);
  table.add("fetch.min.bytes", options.fetch_min_bytes, 0, kMaxFetchBytes);
  table.add("fetch.max.wait.ms", options.fetch_max_wait, Millis(1));
  table.add("fetch.max.bytes", options.fetch_max_bytes, 1, kMaxFetchBytes);
  table.add("max.partition.fetch.bytes", options.max_partition_fetch_bytes, 1, kMaxFetchBytes);
  table.add("check.crcs", options.check_crcs);
  table.add("metadata.max.age.ms", options.metadata_max_age, Millis(1));
  table.add("default.api.timeout.ms", options.default_api_timeout, Millis(1));
  return table;
}

ConsumerOptions checked(ConsumerOptions options) {
  properties_of(options).check();
  check_custom_assignors(options);
  check_agreement(options);
  options.group_protocol = protocol_of(options);
  options.enable_auto_commit = options.enable_auto_commit.value_or(!options.group.empty());
  return options;
}

}  // namespace baton::client

void baton::ConsumerOptions::set(std::string_view name, std::string_view value) {
  client::properties_of(*this).set(name, value);
}
