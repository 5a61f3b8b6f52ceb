#include <fstream>
#include <sstream>

#include "broker/settings/node_settings.h"
#include "broker/settings/settings_file.h"
#include "tests/support/catch.h"
#include "tests/support/temp_dir.h"

namespace baton::broker {
namespace {

using test::contains;
using test::ok;

Result<NodeSettings> resolve(const std::vector<Assignment>& assignments) {
  return resolve_node_settings(assignments);
}

Result<NodeSettings> resolve_file(std::string_view text) {
  const test::TempDir folder;
  const std::string path = folder.path() / "baton.toml";
  std::ofstream(path, std::ios::binary) << text;
  BATON_ASSIGN(const std::vector<Assignment> assignments, read_settings_file(path));
  return resolve(assignments);
}

template <typename T>
void check_refused(const Result<T>& result, std::string_view cause) {
  REQUIRE(test::code_of(result) == ErrorCode::kInvalidConfig);
  CAPTURE(result.error().message, cause);
  CHECK(contains(result.error().message, cause));
}

TEST_CASE("Each topic setting reaches its field and the topic's own value wins") {
  const TopicConfig config = ok(resolve_topic_config({{"retention.ms", "1"}, {"retention.bytes", "2"}},
                                                     {{"retention.ms", "-1"},
                                                      {"cleanup.policy", "compact, delete"},
                                                      {"compression.type", "uncompressed"},
                                                      {"delete.retention.ms", "3"},
                                                      {"max.message.bytes", "67108864"},
                                                      {"message.timestamp.after.max.ms", "4"},
                                                      {"message.timestamp.before.max.ms", "5"},
                                                      {"message.timestamp.type", "logappendtime"},
                                                      {"min.cleanable.dirty.ratio", "0.25"},
                                                      {"min.compaction.lag.ms", " 6 "},
                                                      {"segment.bytes", "1024"},
                                                      {"segment.ms", "7"}}));
  CHECK(config.log.retention == Millis(-1));
  CHECK(config.log.retention_bytes == 2);
  CHECK((config.log.compact && config.log.delete_old && config.admission.require_keys));
  CHECK((config.admission.compression == Compression::kNone));
  CHECK(config.log.delete_retention == Millis(3));
  CHECK(config.admission.max_batch_bytes == 67108864);
  CHECK(config.admission.max_timestamp_ahead_ms == 4);
  CHECK(config.admission.max_timestamp_behind_ms == 5);
  CHECK(config.admission.timestamp_type == TimestampType::kLogAppendTime);
  CHECK(config.log.min_cleanable_dirty_ratio == 0.25);
  CHECK(config.log.min_compaction_lag == Millis(6));
  CHECK(config.log.segment_bytes == 1024);
  CHECK(config.log.segment_age == Millis(7));
}

TEST_CASE("A bad topic setting names itself and what would do") {
  const auto set = [](const char* name, const char* value) {
    return resolve_topic_config({}, {{name, value}});
  };
  check_refused(set("retention.msec", "1"),
                "unknown topic setting 'retention.msec'; the nearest is 'retention.ms'");
  check_refused(set("retention.ms", "7d"), "retention.ms cannot be '7d': it takes a whole number from -1 up");
  check_refused(set("retention.ms", "-2"), "from -1 up");
  check_refused(set("retention.ms", "99999999999999999999"), "whole number");
  check_refused(set("max.message.bytes", "2147483648"), "to 2147483647");
  check_refused(set("cleanup.policy", "compacted"), "the nearest is 'compact'");
  check_refused(set("compression.type", "zstandard"), "the nearest is 'zstd'");
  check_refused(set("min.cleanable.dirty.ratio", "nan"), "from 0 to 1");
  check_refused(set("compression.gzip.level", "0"), "from 1 to 9, or -1");
  check_refused(set("remote.storage.enable", "true"), "Baton has no remote storage");
  check_refused(set("leader.replication.throttled.replicas", "0"), "PARTITION:NODE");
  check_refused(resolve_topic_config({{"min.compaction.lag.ms", "2"}}, {{"max.compaction.lag.ms", "1"}}),
                "above max.compaction.lag.ms");
  check_refused(apply_changes({}, {}, {.reset = {"segment"}}), "'segment.ms'");
  ok(apply_changes({}, {}, {.reset = {"segment.ms"}}));
}

TEST_CASE("Every default is a value that its setting takes") {
  for (const DescribedSetting& setting : describe_node_settings({}))
    ok(resolve({{std::string(setting.name), setting.value}}));
  for (const DescribedSetting& setting : describe_topic_settings({}, {}))
    ok(resolve_topic_config({}, {{std::string(setting.name), setting.value}}));
  CHECK(std::ranges::is_sorted(describe_topic_settings({}, {}), {}, &DescribedSetting::name));
}

TEST_CASE("Node settings reach their fields and the last assignment wins") {
  const NodeSettings settings = ok(resolve({{"num.partitions", "1"},
                                            {"num.partitions", "12"},
                                            {"auto.create.topics.enable", "FALSE"},
                                            {"durability", "os"},
                                            {"offsets.retention.minutes", "2"},
                                            {"log.retention.ms", "1"},
                                            {"log.retention.hours", "-1"},
                                            {"log.roll.hours", "2"},
                                            {"message.max.bytes", "5000"},
                                            {"cleanup.policy", "Compact"}}));
  CHECK(settings.num_partitions == 12);
  CHECK(!settings.auto_create_topics);
  CHECK(settings.store.durability == storage::Durability::kOs);
  CHECK(settings.coordinator.offsets_retention == Millis(120'000));
  CHECK(settings.topic_defaults == SettingMap{{"cleanup.policy", "compact"},
                                              {"max.message.bytes", "5000"},
                                              {"retention.ms", "-1"},
                                              {"segment.ms", "7200000"}});
}

TEST_CASE("Node settings that are bad alone or together are refused") {
  check_refused(resolve({{"log.roll.hours", "0", "here"}}), "here: log.roll.hours cannot be '0'");
  check_refused(resolve({{"log.segment.bytes", "1"}}), "log.segment.bytes cannot be '1'");
  check_refused(resolve({{"num.partitions", "0"}, {"num.partitions", "1"}}), "cannot be '0'");
  check_refused(resolve({{"max.partitions", "5"}}), "num.partitions is 6");
  check_refused(resolve({{"group.max.session.timeout.ms", "1"}}), "group.min.session.timeout.ms");
  check_refused(resolve({{"data.dir", ""}}), "data.dir");
  check_refused(resolve({{"grpc.listen", ""}}), "grpc.listen");
}

TEST_CASE("Listeners are paired with their advertised addresses by name") {
  const auto listeners = ok(parse_listeners("grpc", "localhost:0, inner=[::]:7093", "inner=[fd00::1]:0"));
  REQUIRE(listeners.size() == 2);
  CHECK(listeners[0].bound_to(5) == Listener{"default", {"localhost", 5}, {"localhost", 5}});
  CHECK(listeners[1].bound_to(7093).advertised.to_string() == "[fd00::1]:7093");

  for (const char* bad :
       {"7092", ":7092", "host:", "host:65536", "host:-1", "::1:7092", "http://host:1", "=a:1"}) {
    check_refused(parse_listeners("grpc", bad, ""), "[NAME=]HOST:PORT");
  }
  for (const char* wildcard : {"0.0.0.0:1", "0:1", "[::]:1", "[0::0]:1"}) {
    check_refused(parse_listeners("grpc", wildcard, ""), "wildcard");
    check_refused(parse_listeners("grpc", "a:1", wildcard), "wildcard");
  }
  check_refused(parse_listeners("grpc", "a:1,b:2", ""), "two addresses named 'default'");
  check_refused(parse_listeners("grpc", "a:1", "inner=b:2"), "'inner'");
}

TEST_CASE("A settings file may use dotted names or quoted names or tables") {
  const NodeSettings settings = ok(resolve_file(
      GENERATE("num.partitions = 3\nlog.retention.hours = 1\ngrpc.listen = ['[::1]:1', 'b=[::1]:2']",
               "\"num.partitions\" = '3'\n'log.retention.hours' = 1\n\"grpc.listen\" = '[::1]:1,b=[::1]:2'\n",
               "[num]\npartitions = 3\n[log]\nretention = { hours = 1 }\n[grpc]\nlisten = ['[::1]:1', "
               "'b=[::1]:2']\n[group]\n",
               "\xef\xbb\xbf# From Windows\r\nnum.partitions = 3\r\nretention.ms = 3_600_000\r\n"
               "grpc.listen = [\r\n'[::1]:1',\r\n'b=[::1]:2',\r\n]\r\n")));
  CHECK(settings.num_partitions == 3);
  CHECK(settings.topic_defaults == SettingMap{{"retention.ms", "3600000"}});
  CHECK(settings.grpc_listeners.size() == 2);
}

TEST_CASE("A mistake in a settings file is reported with its line") {
  check_refused(resolve_file("node.id = 1\n\n[num]\npartitons = 3"),
                "baton.toml:4: unknown setting 'num.partitons'");
  check_refused(resolve_file("\nnum.partitions = 1.5"), "baton.toml:2: num.partitions cannot be '1.5'");
  check_refused(resolve_file("\ndurability = os"), "baton.toml:2: not valid TOML");
  check_refused(resolve_file("\nretention.ms = 2026-01-01"), "baton.toml:2: 'retention.ms' needs");
  check_refused(resolve_file("\ndurability = {}"), "baton.toml:2: 'durability' needs");
  check_refused(resolve_file("log.retention.ms = 1\nlog.retention.hours = 1"),
                "as 'log.retention.ms' on line 1");
  check_refused(resolve_file("node.id = 1\n'node.id' = 2"), "baton.toml:2: 'node.id' sets the same thing");
  check_refused(resolve_file(std::string(2 << 20, '\n')), "over 1048576 bytes");
  check_refused(read_settings_file(test::TempDir().path()), "Is a directory");
}

TEST_CASE("The manual lists every setting with its default") {
  std::ostringstream manual;
  manual << std::ifstream("docs/configuration.md").rdbuf();
  for (const std::string_view name : node_setting_names()) {
    CAPTURE(name);
    CHECK(contains(manual.view(), fmt::format("`{}`", name)));
  }
  for (const auto& settings : {describe_node_defaults(), describe_topic_settings({}, {})}) {
    for (const DescribedSetting& setting : settings) {
      const std::string row = fmt::format("| `{}` | {} |", setting.name, setting.value);
      CAPTURE(row);
      CHECK(contains(manual.view(), row));
    }
  }
}

}  // namespace
}  // namespace baton::broker
