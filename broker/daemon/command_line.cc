#include "broker/daemon/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>

#include "base/text.h"

namespace baton::broker {
namespace {

// A flag that is short for `--set setting=VALUE`.
struct Shorthand {
  const char* flag;
  const char* setting;
  const char* value_name;
  const char* help;
  bool is_list = false;
};

constexpr std::array kShorthands{
    Shorthand{"--data-dir", "data.dir", "FOLDER", "Where to store everything (./baton-data)"},
    Shorthand{"--grpc-listen", "grpc.listen", "[NAME=]HOST:PORT",
              "Where to serve gRPC (127.0.0.1:7092). Port 0 picks a free port", true},
    Shorthand{"--grpc-advertise", "grpc.advertise", "[NAME=]HOST:PORT",
              "The address that this listener's clients are told to use (its own)", true},
    Shorthand{"--kafka-listen", "kafka.listen", "[NAME=]HOST:PORT",
              "Where to serve Kafka's protocol (127.0.0.1:9092). '' turns it off", true},
    Shorthand{"--kafka-advertise", "kafka.advertise", "[NAME=]HOST:PORT",
              "The address that this listener's clients are told to use (its own)", true},
    Shorthand{"--http-listen", "http.listen", "HOST:PORT",
              "Where to serve the console and metrics (127.0.0.1:8092). '' turns them off", true},
    Shorthand{"--node-id", "node.id", "N", "The node's number (1)"},
    Shorthand{"--etcd", "etcd.endpoints", "HOST:PORT", "Join the cluster that this etcd holds", true},
};

constexpr const char* kExamples = R"(Examples:
  batond --data-dir /var/lib/baton
  batond --config baton.toml --set num.partitions=12 --set retention.ms=86400000
  batond --node-id 2 --etcd etcd-1:2379,etcd-2:2379,etcd-3:2379
  batond --config secured.toml --grpc-listen 0.0.0.0:7092 --grpc-advertise broker.example.com:7092
  batond --kafka-listen 10.0.0.5:9092 --set allow.remote.unauthenticated=true

Flags override the environment (BATON_DATA_DIR, BATON_NUM_PARTITIONS and so on), which overrides the
settings file. docs/configuration.md explains every setting.)";

void add_shorthand(CLI::App& app, const Shorthand& shorthand, std::vector<Assignment>& assignments) {
  const auto assign = [&](const std::string& value) {
    assignments.push_back({shorthand.setting, value, shorthand.flag});
  };
  app.add_option_function<std::string>(shorthand.flag, assign, shorthand.help)
      ->type_name(shorthand.value_name)
      ->delimiter(shorthand.is_list ? ',' : '\0')
      ->multi_option_policy(shorthand.is_list ? CLI::MultiOptionPolicy::Join
                                              : CLI::MultiOptionPolicy::TakeLast);
}

Result<Assignment> parse_assignment(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos) {
    return fail(ErrorCode::kInvalidConfig, "--set takes NAME=VALUE, not {}", quote(text));
  }
  return Assignment{std::string(trim(text.substr(0, equals))), std::string(text.substr(equals + 1))};
}

std::unexpected<Failure> unknown_argument(const std::string& argument) {
  if (!argument.starts_with('-')) {
    return fail(ErrorCode::kInvalidConfig, "unexpected argument {}; see batond --help", quote(argument));
  }
  std::vector<std::string_view> flags{"--config",    "--defaults",      "--set",           "--recover",
                                      "--lost-node", "--export-folder", "--list-settings", "--check",
                                      "--help",      "--version"};
  for (const Shorthand& shorthand : kShorthands) flags.emplace_back(shorthand.flag);
  return unknown_setting("flag", argument.substr(0, argument.find('=')), flags);
}

std::string list_settings() {
  std::vector<DescribedSetting> settings = describe_node_defaults();
  std::ranges::move(describe_topic_settings({}, {}), std::back_inserter(settings));
  std::erase_if(settings, [](const DescribedSetting& setting) { return !setting.has_effect; });
  std::size_t width = 0;
  for (const DescribedSetting& setting : settings) width = std::max(width, setting.name.size());
  const auto line = [width](std::string_view name, std::string_view value, std::string_view meaning) {
    return fmt::format("{:<{}}  {:<19}  {}\n", name, width, value, meaning);
  };
  std::string text = line("SETTING", "DEFAULT", "MEANING");
  for (const DescribedSetting& setting : settings) text += line(setting.name, setting.value, setting.meaning);
  return text;
}

}  // namespace

Result<CommandLine> parse_command_line(int argc, const char* const* argv) {
  CommandLine line;
  std::vector<std::string> sets;
  CLI::App app("Runs one Baton node until SIGTERM or Ctrl-C.", "batond");
  app.footer(kExamples);
  app.allow_extras();
  app.get_formatter()->column_width(39);
  app.set_version_flag("--version", "batond " + NodeRelease::current().version, "Print the version and exit");
  for (const Shorthand& shorthand : kShorthands) add_shorthand(app, shorthand, line.assignments);
  app.add_option("--config", line.settings_file, "A TOML file of settings")
      ->type_name("FILE")
      ->envname("BATON_CONFIG");
  app.add_option("--defaults", line.defaults_file, "A TOML file of settings that all others override")
      ->type_name("FILE");
  app.add_option("--set", sets, "Change one setting")->type_name("NAME=VALUE")->allow_extra_args(false);
  CLI::Option* recover =
      app.add_option(
             "--recover", line.recovery_paths,
             "Rebuild a wiped or outdated etcd from the stopped nodes' data folders or exports, and exit")
          ->type_name("PATH");
  app.add_option("--lost-node", line.lost_nodes, "Recover without this node's folder")
      ->type_name("N")
      ->needs(recover);
  app.add_option("--export-folder", line.export_file,
                 "Write what --recover needs of the data folder to a file, and exit")
      ->type_name("FILE")
      ->excludes(recover);
  app.add_flag("--check", line.only_checks, "Check the settings and the files that they name, and exit")
      ->excludes(recover)
      ->excludes("--export-folder");
  const CLI::Option* list =
      app.add_flag("--list-settings")->description("Print every setting with its default and exit");

  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    return CommandLine{.answer = app.help()};
  } catch (const CLI::CallForVersion&) {
    return CommandLine{.answer = app.version() + "\n"};
  } catch (const CLI::ParseError& error) {
    return fail(ErrorCode::kInvalidConfig, "{}; see batond --help", error.what());
  }
  if (const auto extras = app.remaining(); !extras.empty()) return unknown_argument(extras.front());
  if (list->count() > 0) return CommandLine{.answer = list_settings()};

  for (const std::string& text : sets) {
    BATON_ASSIGN(line.assignments.emplace_back(), parse_assignment(text));
  }
  return line;
}

}  // namespace baton::broker
