#include "tools/cli/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <cstdio>
#include <functional>
#include <limits>
#include <span>

#include "base/clock.h"
#include "base/text.h"
#include "proto/view_settings.h"
#include "tools/cli/commands.h"
#include "tools/cli/help_text.h"
#include "tools/cli/units.h"

namespace baton::cli {
namespace {

constexpr int kExitFailure = 1;
constexpr int kExitUsage = 2;
constexpr int kExitUnknownOutcome = 3;

// Turns one argument into a value and stores it, or throws UsageError. CLI11's own conversions would read
// "010" as octal and an empty argument as an absent one.
using Store = std::function<void(const std::string& argument)>;

template <typename Target>
Store text(Target& target) {
  return [&target](const std::string& argument) { target = argument; };
}

template <typename Target>
Store nonempty_text(Target& target) {
  return [&target](const std::string& argument) {
    if (argument.empty()) fail_usage("it cannot be empty");
    target = argument;
  };
}

Store texts(std::vector<std::string>& target) {
  return [&target](const std::string& argument) { target.push_back(argument); };
}

template <typename Integer>
Integer parse_number(std::string_view argument, Integer least) {
  const std::optional<std::int64_t> value = parse_integer(argument);
  if (!value || *value < least) fail_usage("{} is not a whole number from {} up", quote(argument), least);
  if (*value > std::numeric_limits<Integer>::max()) fail_usage("{} is too large", *value);
  return static_cast<Integer>(*value);
}

template <typename Integer>
Store number(std::optional<Integer>& target, int least) {
  return [&target, least](const std::string& argument) { target = parse_number<Integer>(argument, least); };
}

std::vector<std::string_view> nonempty_list(std::string_view argument) {
  std::vector<std::string_view> parts = split_list(argument);
  if (parts.empty()) fail_usage("it cannot be empty");
  return parts;
}

Store partition_list(std::vector<PartitionIndex>& target) {
  return [&target](const std::string& argument) {
    for (const auto part : nonempty_list(argument)) target.push_back(parse_number<PartitionIndex>(part, 0));
  };
}

Store address_list(std::vector<std::string>& target) {
  return [&target](const std::string& argument) {
    const std::vector<std::string_view> parts = nonempty_list(argument);
    target.assign(parts.begin(), parts.end());
  };
}

Store named_values(NamedValues& target) {
  return [&target](const std::string& argument) {
    const std::size_t equals = argument.find('=');
    if (equals == 0 || equals == std::string::npos) fail_usage("{} is not NAME=VALUE", quote(argument));
    target.emplace_back(argument.substr(0, equals), argument.substr(equals + 1));
  };
}

template <typename Target>
Store position(Target& target) {
  return [&target](const std::string& argument) {
    const std::optional<Position> parsed = parse_position(argument, wall_now());
    if (!parsed) {
      fail_usage(
          "{} is not earliest, latest, an offset, a time such as 2025-03-01T14:30Z or an age such as 15m",
          quote(argument));
    }
    target = *parsed;
  };
}

Store tombstones(std::optional<ViewTombstones>& target) {
  return [&target](const std::string& argument) {
    const Result<ViewTombstones> parsed = parse_view_tombstones(argument);
    if (!parsed) fail_usage("{}", parsed.error().message);
    target = *parsed;
  };
}

template <typename Target>
Store bytes(Target& target) {
  return [&target](const std::string& argument) {
    const std::optional<std::uint64_t> parsed = parse_bytes(argument);
    if (!parsed) fail_usage("{} is not a number of bytes, such as 4096, 500K, 50M or 1G", quote(argument));
    target = *parsed;
  };
}

// A flag that takes one value; or, if `names` has no dash, a positional argument.
CLI::Option* add(CLI::App* command, const std::string& names, const std::string& value_name,
                 const Store& store, const std::string& description) {
  const auto store_all = [store, name = names.substr(names.rfind(',') + 1)](const CLI::results_t& arguments) {
    try {
      for (const std::string& argument : arguments) store(argument);
    } catch (const UsageError& error) {
      fail_usage("{}: {}", name, error.what());
    }
    return true;
  };
  return command->add_option(names, CLI::callback_t(store_all), description)->type_name(value_name);
}

// A flag that may be repeated.
CLI::Option* add_many(CLI::App* command, const std::string& names, const std::string& value_name,
                      const Store& store, const std::string& description) {
  return add(command, names, value_name, store, description + " (repeatable)")->take_all();
}

void add_name(CLI::App* command, const std::string& name, std::string& target) {
  add(command, name, "", nonempty_text(target), "")->required();
}

CLI::Option* add_names(CLI::App* command, const std::string& name, std::vector<std::string>& target,
                       const std::string& description) {
  return add(command, name, "", texts(target), description)->expected(1, -1)->allow_extra_args();
}

void add_partitions(CLI::App* command, std::vector<PartitionIndex>& target) {
  add_many(command, "-p,--partition", "N,...", partition_list(target), "Only these partitions");
}

void add_properties(CLI::App* command, std::string_view client, ClientProperties& target) {
  add_many(command, "-X,--property", "NAME=VALUE", named_values(target.flags),
           fmt::format("A {} option", client));
  add(command, "--properties", "FILE", nonempty_text(target.file),
      fmt::format("A Kafka-style file of {} options; flags override it", client));
}

void add_match(CLI::App* command, std::vector<std::string>& target) {
  add_many(command, "--match", "FIELD=PATTERN", texts(target), "Only records whose key or header.NAME fits");
}

void add_dry_run(CLI::App* command, bool& target) {
  command->add_flag("--dry-run", target, "Show the new offsets, and change nothing");
}

template <typename Options>
void add_setting_changes(CLI::App* command, Options& target) {
  add_many(command, "-c,--config", "NAME=VALUE", named_values(target.settings), "Change a setting");
  add_many(command, "--reset", "NAME", texts(target.settings_to_reset), "Return a setting to its default");
}

struct MoveFlags {
  CLI::Option* rate;
  CLI::Option* dry_run;
  CLI::Option* no_wait;
};

MoveFlags add_move_flags(CLI::App* command, ClusterOptions& target) {
  return {add(command, "--rate", "BYTES_PER_S", bytes(target.moves.bytes_per_second),
              "The most that each node sends; 50M by default, 0 for no limit"),
          command->add_flag("--dry-run", target.moves.dry_run, "Show the moves, and change nothing"),
          command->add_flag("--no-wait", target.no_wait, "Return once the moves have begun")};
}

// The grammar of `baton`, and the options that it fills in.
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
    add(&app_, "-b,--brokers", "HOST:PORT,...", address_list(global_.brokers),
        fmt::format("Where to connect; {} by default", kDefaultBroker))
        ->envname("BATON_BROKERS")
        ->take_last();
    app_.add_flag("--json", global_.json, "Print JSON, for scripts");
    add_security_flags();

    add_topic_commands(add_family("topic", help::kTopic));
    add_view_commands(add_family("view", help::kView));
    add_produce();
    add_consume();
    add_group_commands(add_family("group", help::kGroup));
    add_queue_commands(add_family("queue", help::kQueue));
    add_transaction_commands(add_family("txn", help::kTxn));
    add_cluster_commands(add_family("cluster", help::kCluster));
    add_quota_commands(add_family("quota", help::kQuota));
    add_user_commands(add_family("user", help::kUser));
    add_acl_commands(add_family("acl", help::kAcl));
    add_demo();
    add_bench_commands(add_family("bench", help::kBench));
    add_dump();
  }

  // Throws what the command throws.
  int run(int argc, const char* const* argv) {
    // What follows `--` in `queue work` is the command to run, whatever it looks like.
    const std::vector<std::string_view> words(argv, argv + argc);
    const auto dashes = std::ranges::find(words, "--");
    constexpr std::array<std::string_view, 2> kWork{"queue", "work"};
    if (dashes != words.end() && !std::ranges::search(std::span(words.begin(), dashes), kWork).empty()) {
      queue_.command.assign(dashes + 1, words.end());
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
    read_password(global_);
    action_();
    return 0;
  }

 private:
  CLI::App* add_family(const std::string& name, const help::Page& page) {
    return add_page(&app_, name, page)->require_subcommand(1);
  }

  static CLI::App* add_page(CLI::App* parent, const std::string& name, const help::Page& page) {
    return parent->add_subcommand(name, std::string(page.summary))
        ->group("Commands")
        ->fallthrough()
        ->footer(fmt::format("{}\n\n{}", page.details, help::kGlobalFlags));
  }

  template <typename Options>
  CLI::App* add_command(CLI::App* parent, const std::string& name, const help::Page& page,
                        void (*function)(const GlobalOptions&, const Options&), const Options& options) {
    return add_page(parent, name, page)->callback([this, function, &options] {
      action_ = [this, function, &options] { function(global_, options); };
    });
  }

  void add_security_flags() {
    SecurityOptions& security = global_.security;
    app_.add_flag_callback(
        "--tls", [&security] { security.tls = true; }, "Use TLS, as each of the next five does too");
    add(&app_, "--ca", "FILE", nonempty_text(security.ca_file), "Who signs the brokers' certificates")
        ->envname("BATON_CA");
    add(&app_, "--cert", "FILE", nonempty_text(security.certificate_file), "This client's certificate")
        ->envname("BATON_CERT");
    add(&app_, "--key", "FILE", nonempty_text(security.key_file), "Its private key")->envname("BATON_KEY");
    add(&app_, "-u,--user", "NAME", nonempty_text(security.user), "Whom to log in as")->envname("BATON_USER");
    add(&app_, "--password-file", "FILE", nonempty_text(global_.password_file),
        "That user's password; otherwise BATON_PASSWORD");
  }

  void add_topic_commands(CLI::App* family) {
    CLI::App* create = add_command(family, "create", help::kTopicCreate, create_topic, topic_);
    add_name(create, "NAME", topic_.topic);
    add(create, "-p,--partitions", "N", number(topic_.partition_count, 1),
        "How many; num.partitions by default");
    add(create, "-r,--replicas", "N", number(topic_.replica_count, 1), "Copies of each partition");
    add_many(create, "-c,--config", "NAME=VALUE", named_values(topic_.settings), "A topic setting");
    create->add_flag("--if-not-exists", topic_.if_not_exists,
                     "Leave an existing topic as it is, and succeed");

    CLI::App* list = add_command(family, "list", help::kTopicList, list_topics, topic_);
    list->add_flag("-a,--all", topic_.show_internal, "Include internal topics");

    add_name(add_command(family, "describe", help::kTopicDescribe, describe_topic, topic_), "NAME",
             topic_.topic);

    CLI::App* alter = add_command(family, "alter", help::kTopicAlter, alter_topic, topic_);
    add_name(alter, "NAME", topic_.topic);
    add(alter, "-p,--partitions", "N", number(topic_.partition_count, 1), "Grow to this many in all");
    add_setting_changes(alter, topic_);

    CLI::App* trim = add_command(family, "trim", help::kTopicTrim, trim_topic, topic_);
    add_name(trim, "NAME", topic_.topic);
    add(trim, "--before", "POSITION", position(topic_.before), "The first record to keep")->required();
    add_partitions(trim, topic_.partitions);
    add_dry_run(trim, topic_.dry_run);

    CLI::App* remove = add_command(family, "delete", help::kTopicDelete, delete_topic, topic_);
    add_name(remove, "NAME", topic_.topic);
    remove->add_flag("--if-exists", topic_.if_exists, "Succeed if there is no such topic");
  }

  void add_view_commands(CLI::App* family) {
    CLI::App* create = add_command(family, "create", help::kViewCreate, create_view, view_);
    add_name(create, "NAME", view_.name);
    add(create, "--from", "TOPIC", nonempty_text(view_.source), "The topic that holds the records")
        ->required();
    add_match(create, view_.match);
    add(create, "--lanes", "N", number(view_.lanes, 1), "Split each partition by key into N");
    add(create, "--tombstones", "all|matching", tombstones(view_.tombstones),
        "Which tombstones to keep; needed to match a compacted topic by header");
    create->add_flag("--if-not-exists", view_.if_not_exists, "Succeed if the same view exists");

    add_command(family, "list", help::kViewList, list_views, view_);
    add_name(add_command(family, "describe", help::kViewDescribe, describe_view, view_), "NAME", view_.name);

    CLI::App* remove = add_command(family, "delete", help::kViewDelete, delete_view, view_);
    add_name(remove, "NAME", view_.name);
    remove->add_flag("--if-exists", view_.if_exists, "Succeed if there is no such view");
  }

  void add_produce() {
    CLI::App* command = add_command(&app_, "produce", help::kProduce, produce, produce_);
    add_name(command, "TOPIC", produce_.topic);
    add(command, "--key-separator", "S", nonempty_text(produce_.key_separator),
        "Split each line into key and value at the first S");
    add(command, "--null-marker", "TEXT", text(produce_.null_marker),
        "Send a key or value that is TEXT as null");
    command->add_flag("--crlf,!--no-crlf", produce_.is_text,
                      "Read UTF-8 text with any system's line ends (the default), or keep every byte but LF");
    add_many(command, "-H,--header", "NAME=VALUE", named_values(produce_.headers),
             "A header for every record");
    command->add_flag("--atomic", produce_.is_atomic, "Store all of the input or none, in one transaction");
    add_properties(command, "producer", produce_.properties);
  }

  void add_consume() {
    CLI::App* command = add_command(&app_, "consume", help::kConsume, consume, consume_);
    add_names(command, "TOPIC", consume_.topics, "")->required();
    add(command, "-g,--group", "GROUP", nonempty_text(consume_.group),
        "Share the partitions, and commit progress");
    add(command, "--from", "POSITION", position(consume_.from),
        "Where to start without a commit; earliest by default");
    add(command, "-n,--count", "N", number(consume_.count, 0), "Stop after N records");
    command->add_flag("--until-end", consume_.until_end, "Stop at the end that each partition has now");
    add_partitions(command, consume_.partitions);
    add_match(command, consume_.match);
    add(command, "--key-separator", "S", text(consume_.key_separator),
        "Print the key and S before each value");
    add(command, "--null-marker", "TEXT", text(consume_.null_marker), "Print TEXT for a null key or value");
    add_properties(command, "consumer", consume_.properties);
  }

  void add_group_commands(CLI::App* family) {
    add_command(family, "list", help::kGroupList, list_groups, group_);

    CLI::App* describe = add_command(family, "describe", help::kGroupDescribe, describe_group, group_);
    add_name(describe, "GROUP", group_.group);
    describe->add_flag("-w,--watch", group_.watch, "Show it again every second");

    add_name(add_command(family, "history", help::kGroupHistory, show_history, group_), "GROUP",
             group_.group);
    add_name(add_command(family, "pause", help::kGroupPause, pause_group, group_), "GROUP", group_.group);
    add_name(add_command(family, "resume", help::kGroupResume, resume_group, group_), "GROUP", group_.group);

    CLI::App* configure = add_command(family, "configure", help::kGroupConfigure, configure_group, group_);
    add_name(configure, "GROUP", group_.group);
    add_setting_changes(configure, group_);

    CLI::App* seek = add_command(family, "seek", help::kGroupSeek, seek_group, group_);
    add_name(seek, "GROUP", group_.group);
    CLI::Option* to = add(seek, "--to", "POSITION", position(group_.to), "The next record to read");
    CLI::Option* topics =
        add_many(seek, "-t,--topic", "TOPIC", texts(group_.topics), "This topic, not all that have commits");
    add(seek, "--from-topic", "TOPIC", nonempty_text(group_.from_topic),
        "Go on from the offsets in this source or view")
        ->excludes(to)
        ->needs(topics);
    add_partitions(seek, group_.partitions);
    add_dry_run(seek, group_.dry_run);

    CLI::App* remove = add_command(family, "delete", help::kGroupDelete, delete_group, group_);
    add_name(remove, "GROUP", group_.group);
    add_many(remove, "-t,--topic", "TOPIC", texts(group_.topics), "Only its offsets in this topic");

    CLI::App* evict = add_command(family, "evict", help::kGroupEvict, evict_members, group_);
    add_name(evict, "GROUP", group_.group);
    add_names(evict, "MEMBER", group_.members, "A client id, member id or instance id");
    evict->add_flag("--all", group_.all_members, "Every member");
    add(evict, "--reason", "TEXT", text(group_.reason), "For the member and the broker's log");
  }

  void add_queue_commands(CLI::App* family) {
    const auto add_about_queue = [&](const std::string& name, const help::Page& page, auto* function) {
      CLI::App* command = add_command(family, name, page, function, queue_);
      add_name(command, "NAME", queue_.name);
      return command;
    };
    CLI::App* create = add_about_queue("create", help::kQueueCreate, create_queue);
    add_names(create, "-t,--topic", queue_.topics, "The topics or views to read")->take_all()->required();
    add(create, "--order", "none|key", text(queue_.order),
        "With key, the jobs of a key run one at a time, in order");
    add_many(create, "-c,--config", "NAME=VALUE", named_values(queue_.settings), "A group setting");
    create->add_flag("--if-not-exists", queue_.if_not_exists,
                     "Leave an existing queue as it is, and succeed");

    add_command(family, "list", help::kQueueList, list_queues, queue_);
    add_about_queue("describe", help::kQueueDescribe, describe_queue);
    add_setting_changes(add_about_queue("configure", help::kQueueConfigure, configure_queue), queue_);

    CLI::App* seek = add_about_queue("seek", help::kQueueSeek, seek_queue);
    add(seek, "--to", "POSITION", position(queue_.to), "The first record to be a job")->required();
    add_many(seek, "-t,--topic", "TOPIC", texts(queue_.topics), "This topic, not all that the queue reads");
    add_partitions(seek, queue_.partitions);
    add_dry_run(seek, queue_.dry_run);

    add_about_queue("pause", help::kQueuePause, pause_queue);
    add_about_queue("resume", help::kQueueResume, resume_queue);
    add_about_queue("redrive", help::kQueueRedrive, redrive_queue);
    add_about_queue("delete", help::kQueueDelete, delete_queue)
        ->add_flag("--if-exists", queue_.if_exists, "Succeed if there is no such queue");

    CLI::App* work = add_about_queue("work", help::kQueueWork, work_on_queue);
    add_names(work, "TOPIC", queue_.topics, "")->required();
    add(work, "--workers", "N", number(queue_.workers, 1), "How many commands to run at once; 1 by default");
    add_properties(work, "worker", queue_.properties);
  }

  void add_transaction_commands(CLI::App* family) {
    add_command(family, "list", help::kTxnList, list_transactions, transaction_)
        ->add_flag("-a,--all", transaction_.all, "Include the ids whose transactions have finished");
    add_name(add_command(family, "describe", help::kTxnDescribe, describe_transaction, transaction_), "ID",
             transaction_.id);
    add_name(add_command(family, "abort", help::kTxnAbort, abort_transaction, transaction_), "ID",
             transaction_.id);
  }

  void add_cluster_commands(CLI::App* family) {
    CLI::App* status = add_command(family, "status", help::kClusterStatus, show_cluster, cluster_);
    status->add_flag("--check", cluster_.check, "Exit with 1 unless every partition is writable");
    add(status, "--min-nodes", "N", number(cluster_.min_nodes, 1), "Check, and also require N serving nodes");

    CLI::App* drain = add_command(family, "drain", help::kClusterDrain, drain_node, cluster_);
    add(drain, "NODE", "", number(cluster_.node, 0), "The node's id")->required();
    const MoveFlags draining = add_move_flags(drain, cluster_);
    drain->add_flag("--undo", cluster_.undo, "Let the node have replicas again")
        ->excludes(draining.rate, draining.dry_run, draining.no_wait);

    CLI::App* balance = add_command(family, "balance", help::kClusterBalance, balance_cluster, cluster_);
    CLI::Option* replicas = add(balance, "-r,--replicas", "N", number(cluster_.replicas, 1),
                                "First give each partition N copies");
    add_many(balance, "-t,--topic", "TOPIC", texts(cluster_.topics),
             "Change the copies of this topic, not of all")
        ->needs(replicas);
    const MoveFlags balancing = add_move_flags(balance, cluster_);
    balance->add_flag("--cancel", cluster_.cancel, "End the moves under way, a drain's too")
        ->excludes(replicas, balancing.rate);

    add_command(family, "scrub", help::kClusterScrub, scrub_cluster, cluster_)
        ->add_flag("--no-wait", cluster_.no_wait, "Return once the scrub has begun");

    CLI::App* loss = add_command(family, "accept-loss", help::kClusterAcceptLoss, accept_loss, cluster_);
    add_name(loss, "TOPIC", cluster_.topic);
    add(loss, "PARTITION", "", number(cluster_.partition, 0), "")->required();
    loss->add_flag("--force", cluster_.force, "Even if a replica that does not answer may have the records");

    add_setting_changes(
        add_command(family, "configure", help::kClusterConfigure, configure_cluster, cluster_), cluster_);
  }

  void add_quota_commands(CLI::App* family) {
    const auto add_about_quota = [&](const std::string& name, const help::Page& page, auto* function) {
      CLI::App* command = add_command(family, name, page, function, quota_);
      add(command, "--for-user", "NAME", nonempty_text(quota_.entity.user),
          "A user, or '*' for each without a quota");
      add(command, "--for-client-id", "ID", nonempty_text(quota_.entity.client_id), "A client id; likewise");
      return command;
    };
    CLI::App* set = add_about_quota("set", help::kQuotaSet, set_quota);
    add(set, "--produce", "BYTES_PER_S", bytes(quota_.produce_rate),
        "The most that it may write to each node");
    add(set, "--consume", "BYTES_PER_S", bytes(quota_.consume_rate),
        "The most that it may read from each node");
    add(set, "--request-time", "PERCENT", number(quota_.request_percentage, 1),
        "Its share of one thread on each node");
    add_command(family, "list", help::kQuotaList, list_quotas, quota_);
    add_about_quota("delete", help::kQuotaDelete, delete_quota);
  }

  void add_user_commands(CLI::App* family) {
    add_name(add_command(family, "set", help::kUserSet, set_user, user_), "NAME", user_.name);
    add_command(family, "list", help::kUserList, list_users, user_);
    CLI::App* remove = add_command(family, "delete", help::kUserDelete, delete_user, user_);
    add_name(remove, "NAME", user_.name);
    remove->add_flag("--if-exists", user_.if_exists, "Succeed if there is no such user");
  }

  void add_acl_commands(CLI::App* family) {
    const auto add_rule_command = [&](const std::string& name, const help::Page& page, auto* function) {
      CLI::App* command = add_command(family, name, page, function, acl_);
      add(command, "USER", "", nonempty_text(acl_.user), "A user's name, or '*' for everybody")->required();
      add_many(command, "-t,--topic", "NAME", texts(acl_.topics),
               "A topic or view; end it in * for a prefix");
      add_many(command, "-g,--group", "NAME", texts(acl_.groups), "A group; likewise");
      add_many(command, "--transactional-id", "NAME", texts(acl_.transactional_ids),
               "A transactional id; likewise");
      command->add_flag("--cluster", acl_.cluster, "The cluster as a whole");
      command->add_flag("--deny", acl_.deny, "Deny, whatever other rules allow");
      add(command, "--host", "IP", nonempty_text(acl_.host), "Only for clients at this address");
      return add_names(command, "OPERATION", acl_.operations, "");
    };
    add_rule_command("add", help::kAclAdd, add_acls)->required();
    add(add_command(family, "list", help::kAclList, list_acls, acl_), "USER", "", nonempty_text(acl_.user),
        "Only the rules that name this user");
    add_rule_command("delete", help::kAclDelete, delete_acls);
  }

  void add_demo() {
    add(add_command(&app_, "demo", help::kDemo, run_demo, demo_), "--seconds", "N", number(demo_.seconds, 1),
        "Stop after N seconds; 600 by default");
  }

  void add_bench_commands(CLI::App* family) {
    const auto add_bench = [&](const std::string& name, const help::Page& page, auto* function) {
      CLI::App* command = add_command(family, name, page, function, bench_);
      add_name(command, "TOPIC", bench_.topic);
      add(command, "-n,--count", "N", number(bench_.count, 1), "Stop after N records");
      add(command, "--seconds", "N", number(bench_.seconds, 1), "Stop after N seconds");
      return command;
    };
    CLI::App* writing = add_bench("produce", help::kBenchProduce, bench_produce);
    add_properties(add_bench("consume", help::kBenchConsume, bench_consume), "consumer", bench_.properties);
    CLI::App* timing = add_bench("latency", help::kBenchLatency, bench_latency);
    add(timing, "--rate", "N", number(bench_.rate, 1), "Records a second; 1000 by default");
    for (CLI::App* command : {writing, timing}) {
      add(command, "--size", "BYTES", bytes(bench_.value_bytes), "Of each value; 1000 by default");
      command->add_flag("--keyed", bench_.keyed, "Give each record a key of its own");
      add_properties(command, "producer", bench_.properties);
    }
    add_many(timing, "--consumer-property", "NAME=VALUE", named_values(bench_.consumer_properties.flags),
             "A consumer option");
  }

  void add_dump() {
    CLI::App* command = add_command(&app_, "dump", help::kDump, dump, dump_);
    add(command, "FILE", "", nonempty_text(dump_.file), "A segment: a .log file under DATA/logs")->required();
    command->add_flag("--batches", dump_.batches_only, "Check the records, but do not print them");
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
                    : fmt::format("unknown command {}; the nearest is {}", quote(word),
                                  quote(nearest(word, choices)));
    }
    print_error(fmt::format("{} (see `{} --help`)", problem, path));
    return kExitUsage;
  }

  CLI::App app_{"", "baton"};
  std::function<void()> action_;
  GlobalOptions global_;
  TopicOptions topic_;
  ViewOptions view_;
  ProduceOptions produce_;
  ConsumeOptions consume_;
  GroupOptions group_;
  QueueOptions queue_;
  TransactionOptions transaction_;
  ClusterOptions cluster_;
  QuotaOptions quota_;
  UserOptions user_;
  AclOptions acl_;
  DemoOptions demo_;
  BenchOptions bench_;
  DumpOptions dump_;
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
