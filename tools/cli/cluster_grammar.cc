// The commands about the cluster and who may use it.
#include "tools/cli/grammar.h"

namespace baton::cli::grammar {
namespace {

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

}  // namespace

void add_cluster_commands(Commands& commands) {
  auto& options = commands.options<ClusterOptions>();
  CLI::App* family = commands.add_family("cluster", help::kCluster);
  CLI::App* status = commands.add(family, "status", help::kClusterStatus, show_cluster, options);
  status->add_flag("--check", options.check, "Exit with 1 unless every partition is writable");
  add(status, "--min-nodes", "N", number(options.min_nodes, 1), "Check, and also require N serving nodes");

  CLI::App* drain = commands.add(family, "drain", help::kClusterDrain, drain_node, options);
  add(drain, "NODE", "", number(options.node, 0), "The node's id")->required();
  const MoveFlags draining = add_move_flags(drain, options);
  drain->add_flag("--undo", options.undo, "Let the node have replicas again")
      ->excludes(draining.rate, draining.dry_run, draining.no_wait);

  CLI::App* balance = commands.add(family, "balance", help::kClusterBalance, balance_cluster, options);
  CLI::Option* replicas =
      add(balance, "-r,--replicas", "N", number(options.replicas, 1), "First give each partition N copies");
  add_many(balance, "-t,--topic", "TOPIC", texts(options.topics),
           "Change the copies of this topic, not of all")
      ->needs(replicas);
  const MoveFlags balancing = add_move_flags(balance, options);
  balance->add_flag("--cancel", options.cancel, "End the moves under way, a drain's too")
      ->excludes(replicas, balancing.rate);

  commands.add(family, "scrub", help::kClusterScrub, scrub_cluster, options)
      ->add_flag("--no-wait", options.no_wait, "Return once the scrub has begun");

  CLI::App* loss = commands.add(family, "accept-loss", help::kClusterAcceptLoss, accept_loss, options);
  add_name(loss, "TOPIC", options.topic);
  add(loss, "PARTITION", "", number(options.partition, 0), "")->required();
  loss->add_flag("--force", options.force, "Even if a replica that does not answer may have the records");

  add_setting_changes(commands.add(family, "configure", help::kClusterConfigure, configure_cluster, options),
                      options);
}

void add_quota_commands(Commands& commands) {
  auto& options = commands.options<QuotaOptions>();
  CLI::App* family = commands.add_family("quota", help::kQuota);
  const auto add_about_quota = [&](const std::string& name, const help::Page& page, auto* function) {
    CLI::App* command = commands.add(family, name, page, function, options);
    add(command, "--for-user", "NAME", nonempty_text(options.entity.user),
        "A user, or '*' for each without a quota");
    add(command, "--for-client-id", "ID", nonempty_text(options.entity.client_id), "A client id; likewise");
    return command;
  };
  CLI::App* set = add_about_quota("set", help::kQuotaSet, set_quota);
  add(set, "--produce", "BYTES_PER_S", bytes(options.produce_rate),
      "The most that it may write to each node");
  add(set, "--consume", "BYTES_PER_S", bytes(options.consume_rate),
      "The most that it may read from each node");
  add(set, "--request-time", "PERCENT", number(options.request_percentage, 1),
      "Its share of one thread on each node");
  commands.add(family, "list", help::kQuotaList, list_quotas, options);
  add_about_quota("delete", help::kQuotaDelete, delete_quota);
}

void add_mirror_commands(Commands& commands) {
  auto& options = commands.options<MirrorOptions>();
  MirrorDefinition& mirror = options.mirror;
  CLI::App* family = commands.add_family("mirror", help::kMirror);
  const auto add_about_mirror = [&](const std::string& name, const help::Page& page, auto* function) {
    CLI::App* command = commands.add(family, name, page, function, options);
    add_name(command, "NAME", mirror.name);
    return command;
  };
  const auto add_source = [&](CLI::App* command) {
    add(command, "--from", "HOST:PORT,...", address_list(mirror.source.brokers),
        "The source's Kafka listeners");
    add(command, "--properties", "FILE", nonempty_text(options.properties),
        "A Kafka client's file, for the source's address, TLS and log-in");
    add(command, "--rate", "BYTES_PER_S", bytes(options.rate),
        "The most that each node fetches; 0 for no limit");
    return command;
  };
  CLI::App* create = add_source(add_about_mirror("create", help::kMirrorCreate, create_mirror));
  add(create, "--topics", "REGEX", nonempty_text(mirror.topics), "Only the topics whose whole names fit");
  add(create, "--groups", "REGEX", nonempty_text(mirror.groups), "Only these groups' offsets");
  create->add_flag("--acls", mirror.copies_acls, "Copy the access rules too");
  create->add_flag("--dry-run", options.dry_run, "Show what would be copied, and change nothing");

  add(commands.add(family, "status", help::kMirrorStatus, show_mirrors, options), "NAME", "",
      nonempty_text(mirror.name), "Only this mirror");
  add_source(add_about_mirror("alter", help::kMirrorAlter, alter_mirror));
  add_about_mirror("pause", help::kMirrorPause, pause_mirror);
  add_about_mirror("resume", help::kMirrorResume, resume_mirror);

  CLI::App* promote = add_about_mirror("promote", help::kMirrorPromote, promote_mirror);
  add_many(promote, "-t,--topic", "TOPIC", texts(options.promotion.topics), "Only this topic");
  CLI::Option* timeout = add(promote, "--timeout", "DURATION", duration(options.promotion.timeout),
                             "When to give up; 2m by default");
  promote->add_flag("--force", options.promotion.force, "Take the copy as it is, without asking the source")
      ->excludes(timeout);
  add_about_mirror("delete", help::kMirrorDelete, delete_mirror);
}

void add_user_commands(Commands& commands) {
  auto& options = commands.options<UserOptions>();
  CLI::App* family = commands.add_family("user", help::kUser);
  add_name(commands.add(family, "set", help::kUserSet, set_user, options), "NAME", options.name);
  commands.add(family, "list", help::kUserList, list_users, options);
  CLI::App* remove = commands.add(family, "delete", help::kUserDelete, delete_user, options);
  add_name(remove, "NAME", options.name);
  remove->add_flag("--if-exists", options.if_exists, "Succeed if there is no such user");
}

void add_acl_commands(Commands& commands) {
  auto& options = commands.options<AclOptions>();
  CLI::App* family = commands.add_family("acl", help::kAcl);
  const auto add_rule_command = [&](const std::string& name, const help::Page& page, auto* function) {
    CLI::App* command = commands.add(family, name, page, function, options);
    add(command, "USER", "", nonempty_text(options.user), "A user's name, or '*' for everybody")->required();
    add_many(command, "-t,--topic", "NAME", texts(options.topics),
             "A topic or view; end it in * for a prefix");
    add_many(command, "-g,--group", "NAME", texts(options.groups), "A group; likewise");
    add_many(command, "--transactional-id", "NAME", texts(options.transactional_ids),
             "A transactional id; likewise");
    command->add_flag("--cluster", options.cluster, "The cluster as a whole");
    command->add_flag("--deny", options.deny, "Deny, whatever other rules allow");
    add(command, "--host", "IP", nonempty_text(options.host),
        "Only for clients at this address, or in a range");
    return add_names(command, "OPERATION", options.operations, "");
  };
  add_rule_command("add", help::kAclAdd, add_acls)->required();
  add(commands.add(family, "list", help::kAclList, list_acls, options), "USER", "",
      nonempty_text(options.user), "Only the rules that name this user");
  add_rule_command("delete", help::kAclDelete, delete_acls);
}

}  // namespace baton::cli::grammar
