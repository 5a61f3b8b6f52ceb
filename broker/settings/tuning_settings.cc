#include "broker/settings/tuning_settings.h"

#include <algorithm>
#include <array>
#include <memory>

#include "base/text.h"

namespace baton::broker {
namespace {

using Check = std::function<Status(std::string_view)>;

Setting without_effect(std::string_view name, SettingType type, std::string_view initial, Check check) {
  const auto value = std::make_shared<std::string>(initial);
  const auto store = [value, check = std::move(check)](std::string_view text) -> Status {
    BATON_TRY(check(text));
    *value = text;
    return {};
  };
  return {name,
          type,
          "A tuning setting of Kafka's, which has no effect in Baton.",
          [value] { return *value; },
          store,
          /*has_effect=*/false};
}

Setting number(std::string_view name, std::string_view initial, Range range) {
  return without_effect(name, SettingType::kInteger, initial, [range](std::string_view text) -> Status {
    BATON_TRY(parse_in_range(text, range));
    return {};
  });
}

Setting flag(std::string_view name, std::string_view initial) {
  return without_effect(name, SettingType::kBoolean, initial, [](std::string_view text) -> Status {
    BATON_TRY(parse_choice(text, std::to_array<std::string_view>({"true", "false"})));
    return {};
  });
}

Status check_replica_list(std::string_view text) {
  const auto is_replica = [](std::string_view item) {
    const std::vector<std::string_view> numbers = split_list(item, ':');
    return numbers.size() == 2 && parse_integer(numbers[0]) >= 0 && parse_integer(numbers[1]) >= 0;
  };
  if (text == "*" || std::ranges::all_of(split_list(text), is_replica)) return {};
  return fail(ErrorCode::kInvalidConfig, "*, or a list of PARTITION:NODE");
}

Status check_no_remote_storage(std::string_view text) {
  if (equals_ignoring_case(text, "false")) return {};
  return fail(ErrorCode::kInvalidConfig, "only false, since Baton has no remote storage");
}

}  // namespace

SettingTable tuning_settings() {
  return {
      flag("errors.deadletterqueue.group.enable", "false"),
      number("file.delete.delay.ms", "60000", {}),
      without_effect("follower.replication.throttled.replicas", SettingType::kList, "", check_replica_list),
      number("index.interval.bytes", "4096", {0, kMaxInt32}),
      without_effect("leader.replication.throttled.replicas", SettingType::kList, "", check_replica_list),
      number("local.retention.bytes", "-2", {.min = -2}),
      number("local.retention.ms", "-2", {.min = -2}),
      flag("preallocate", "false"),
      number("remote.copy.lag.bytes", "-1", {.min = -1}),
      number("remote.copy.lag.ms", "0", {.min = -1}),
      flag("remote.log.copy.disable", "false"),
      flag("remote.log.delete.on.disable", "false"),
      without_effect("remote.storage.enable", SettingType::kBoolean, "false", check_no_remote_storage),
      number("segment.index.bytes", "10485760", {4, kMaxInt32}),
  };
}

SettingTable retired_tuning_settings() {
  return {
      flag("message.downconversion.enable", "true"),
      without_effect("message.format.version", SettingType::kText, "3.0-IV1",
                     [](std::string_view /*text*/) { return Status(); }),
  };
}

}  // namespace baton::broker
