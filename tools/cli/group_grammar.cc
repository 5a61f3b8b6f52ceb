// The commands about groups, queues and transactions.
#include "tools/cli/grammar.h"

namespace baton::cli::grammar {

void add_group_commands(Commands& commands) {
  auto& options = commands.options<GroupOptions>();
  CLI::App* family = commands.add_family("group", help::kGroup);
  commands.add(family, "list", help::kGroupList, list_groups, options);

  CLI::App* describe = commands.add(family, "describe", help::kGroupDescribe, describe_group, options);
  add_name(describe, "GROUP", options.group);
  describe->add_flag("-w,--watch", options.watch, "Show it again every second");

  add_name(commands.add(family, "history", help::kGroupHistory, show_history, options), "GROUP",
           options.group);
  add_name(commands.add(family, "pause", help::kGroupPause, pause_group, options), "GROUP", options.group);
  add_name(commands.add(family, "resume", help::kGroupResume, resume_group, options), "GROUP", options.group);

  CLI::App* configure = commands.add(family, "configure", help::kGroupConfigure, configure_group, options);
  add_name(configure, "GROUP", options.group);
  add_setting_changes(configure, options);

  CLI::App* seek = commands.add(family, "seek", help::kGroupSeek, seek_group, options);
  add_name(seek, "GROUP", options.group);
  CLI::Option* to = add(seek, "--to", "POSITION", position(options.to), "The next record to read");
  CLI::Option* shift = add(seek, "--shift", "N", signed_number(options.shift),
                           "Move each offset by N; a negative N reads again")
                           ->excludes(to);
  CLI::Option* topics =
      add_many(seek, "-t,--topic", "TOPIC", texts(options.topics), "This topic, not all that have commits");
  add(seek, "--from-topic", "TOPIC", nonempty_text(options.from_topic),
      "Go on from the offsets in this source or view")
      ->excludes(to)
      ->excludes(shift)
      ->needs(topics);
  add_partitions(seek, options.partitions);
  add_dry_run(seek, options.dry_run);

  CLI::App* remove = commands.add(family, "delete", help::kGroupDelete, delete_group, options);
  add_name(remove, "GROUP", options.group);
  add_many(remove, "-t,--topic", "TOPIC", texts(options.topics), "Only its offsets in this topic");

  CLI::App* evict = commands.add(family, "evict", help::kGroupEvict, evict_members, options);
  add_name(evict, "GROUP", options.group);
  add_names(evict, "MEMBER", options.members, "A client id, member id or instance id");
  evict->add_flag("--all", options.all_members, "Every member");
  add(evict, "--reason", "TEXT", text(options.reason), "For the member and the broker's log");
}

void add_queue_commands(Commands& commands) {
  auto& options = commands.options<QueueOptions>();
  CLI::App* family = commands.add_family("queue", help::kQueue);
  const auto add_about_queue = [&](const std::string& name, const help::Page& page, auto* function) {
    CLI::App* command = commands.add(family, name, page, function, options);
    add_name(command, "NAME", options.name);
    return command;
  };
  CLI::App* create = add_about_queue("create", help::kQueueCreate, create_queue);
  add_names(create, "-t,--topic", options.topics, "The topics or views to read")->take_all()->required();
  add(create, "--order", "none|key", text(options.order),
      "With key, the jobs of a key run one at a time, in order");
  add_many(create, "-c,--config", "NAME=VALUE", settings(options.settings), "A group setting");
  create->add_flag("--if-not-exists", options.if_not_exists, "Leave an existing queue as it is, and succeed");

  commands.add(family, "list", help::kQueueList, list_queues, options);
  add_about_queue("describe", help::kQueueDescribe, describe_queue);
  add_setting_changes(add_about_queue("configure", help::kQueueConfigure, configure_queue), options);

  CLI::App* seek = add_about_queue("seek", help::kQueueSeek, seek_queue);
  add(seek, "--to", "POSITION", position(options.to), "The first record to be a job")->required();
  add_many(seek, "-t,--topic", "TOPIC", texts(options.topics), "This topic, not all that the queue reads");
  add_partitions(seek, options.partitions);
  add_dry_run(seek, options.dry_run);

  add_about_queue("pause", help::kQueuePause, pause_queue);
  add_about_queue("resume", help::kQueueResume, resume_queue);
  add_about_queue("redrive", help::kQueueRedrive, redrive_queue);
  add_about_queue("delete", help::kQueueDelete, delete_queue)
      ->add_flag("--if-exists", options.if_exists, "Succeed if there is no such queue");

  CLI::App* work = add_about_queue("work", help::kQueueWork, work_on_queue);
  add_names(work, "TOPIC", options.topics, "")->required();
  add(work, "--workers", "N", number(options.workers, 1), "How many commands to run at once; 1 by default");
  add_properties(work, "worker", options.properties);
}

void add_transaction_commands(Commands& commands) {
  auto& options = commands.options<TransactionOptions>();
  CLI::App* family = commands.add_family("txn", help::kTxn);
  commands.add(family, "list", help::kTxnList, list_transactions, options)
      ->add_flag("-a,--all", options.all, "Include the ids whose transactions have finished");
  add_name(commands.add(family, "describe", help::kTxnDescribe, describe_transaction, options), "ID",
           options.id);
  add_name(commands.add(family, "abort", help::kTxnAbort, abort_transaction, options), "ID", options.id);
}

}  // namespace baton::cli::grammar
