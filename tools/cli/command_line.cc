#include "tools/cli/command_line.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <span>

#include "tools/cli/grammar.h"

namespace baton::cli {
namespace {

using grammar::add;
using grammar::nonempty_text;

constexpr int kExitFailure = 1;
constexpr int kExitUsage = 2;
constexpr int kExitUnknownOutcome = 3;

// The flags that every command takes, and what is said about wrong arguments.
class CommandLine {
 public:
  CommandLine() {
    app_.description(std::string(help::kBaton.summary));
    app_.footer(std::string(help::kBaton.details));
    app_.get_formatter()->column_width(34);
    app_.get_formatter()->label("SUBCOMMAND", "COMMAND");
    app_.option_defaults()->disable_flag_override();
    app_.set_version_flag("--version", "baton " BATON_VERSION, "Print the version and exit");
    app_.require_subcommand(1);
    add(&app_, "-b,--brokers", "HOST:PORT,...", grammar::address_list(global_.brokers),
        fmt::format("Where to connect; {} by default", kDefaultBroker))
        ->envname("BATON_BROKERS")
        ->take_last();
    app_.add_flag("--json", global_.json, "Print JSON, for scripts");
    add_security_flags();

    add_topic_commands(commands_);
    add_view_commands(commands_);
    add_produce(commands_);
    add_consume(commands_);
    add_search(commands_);
    add_group_commands(commands_);
    add_queue_commands(commands_);
    add_transaction_commands(commands_);
    add_cluster_commands(commands_);
    add_quota_commands(commands_);
    add_mirror_commands(commands_);
    add_user_commands(commands_);
    add_acl_commands(commands_);
    add_demo(commands_);
    add_bench_commands(commands_);
    add_dump(commands_);
  }

  // Throws what the command throws.
  int run(int argc, const char* const* argv) {
    // What follows `--` in `queue work` is the command to run, whatever it looks like.
    const std::vector<std::string_view> words(argv, argv + argc);
    const auto dashes = std::ranges::find(words, "--");
    constexpr std::array<std::string_view, 2> kWork{"queue", "work"};
    if (dashes != words.end() && !std::ranges::search(std::span(words.begin(), dashes), kWork).empty()) {
      commands_.options<QueueOptions>().command.assign(dashes + 1, words.end());
      argc = static_cast<int>(dashes - words.begin());
    }
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& help_or_version) {
      return app_.exit(help_or_version);
    } catch (const CLI::ParseError& error) {
      return explain(error.what());
    } catch (const UsageError& error) {
      return explain(error.what());
    }
    global_.brokers_named = app_.count("--brokers") > 0;
    check_key_flag();
    read_password(global_);
    commands_.run_chosen(global_);
    return 0;
  }

 private:
  void add_security_flags() {
    SecurityOptions& security = global_.security;
    app_.add_flag_callback(
        "--tls", [&security] { security.tls = true; }, "Use TLS, as each of the next six does too");
    add(&app_, "--ca", "FILE", nonempty_text(security.ca_file), "Who signs the brokers' certificates")
        ->envname("BATON_CA");
    add(&app_, "--cert", "FILE", nonempty_text(security.certificate_file), "This client's certificate")
        ->envname("BATON_CERT");
    add(&app_, "--key", "FILE", nonempty_text(security.key_file), "Its private key")->envname("BATON_KEY");
    add(&app_, "-u,--user", "NAME", nonempty_text(security.user), "Whom to log in as")->envname("BATON_USER");
    add(&app_, "--password-file", "FILE", nonempty_text(global_.password_file),
        "That user's password; otherwise BATON_PASSWORD");
    add(&app_, "--token-file", "FILE", nonempty_text(security.token_file),
        "An OAuth token, in place of a user")
        ->envname("BATON_TOKEN_FILE");
  }

  // Other tools have a flag of this name for a record's key.
  void check_key_flag() const {
    const SecurityOptions& security = global_.security;
    std::error_code ignored;
    if (app_.count("--key") == 0 || !security.certificate_file.empty() ||
        std::filesystem::exists(security.key_file, ignored))
      return;
    fail_usage(
        "to find records by key, use `baton search TOPIC --key KEY`, and to send keys, --key-separator; "
        "here --key names the private key of a --cert");
  }

  // Says what is wrong with the arguments, in the terms of the command that they got as far as naming.
  int explain(std::string problem) {
    const CLI::App* command = &app_;
    std::string path = app_.get_name();
    while (!command->get_subcommands().empty()) {
      command = command->get_subcommands().front();
      path += " " + command->get_name();
    }
    std::vector<std::string_view> choices;
    for (const CLI::App* choice : command->get_subcommands({})) choices.push_back(choice->get_name());

    const std::vector<std::string> unknown = app_.remaining(true);
    if (unknown.empty() && !choices.empty() && problem == CLI::RequiredError::Subcommand(1).what()) {
      std::fputs(app_.help().c_str(), stderr);
      return kExitUsage;
    }
    if (!unknown.empty() && unknown.front() != "--") {
      const std::string& word = unknown.front();
      problem = choices.empty() || word.starts_with('-')
                    ? fmt::format("unexpected argument {}", quote(word))
                    : fmt::format("unknown command {}{}", quote(word), nearest_hint(word, choices));
    }
    print_error(fmt::format("{} (see `{} --help`)", problem, path));
    return kExitUsage;
  }

  CLI::App app_{"", "baton"};
  grammar::Commands commands_{app_};
  GlobalOptions global_;
};

}  // namespace

int run_command_line(int argc, const char* const* argv) {
  reserve_standard_streams();
  try {
    return CommandLine().run(argc, argv);
  } catch (const UsageError& error) {
    print_error(error.what());
    return kExitUsage;
  } catch (const UnknownOutcome& error) {
    print_error(error.what());
    return kExitUnknownOutcome;
  } catch (const std::exception& error) {
    print_error(error.what());
    return kExitFailure;
  }
}

}  // namespace baton::cli
