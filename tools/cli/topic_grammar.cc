// The commands about topics and their records.
#include "tools/cli/grammar.h"

namespace baton::cli::grammar {

void add_topic_commands(Commands& commands) {
  auto& options = commands.options<TopicOptions>();
  CLI::App* family = commands.add_family("topic", help::kTopic);
  CLI::App* create = commands.add(family, "create", help::kTopicCreate, create_topic, options);
  add_name(create, "NAME", options.topic);
  add(create, "-p,--partitions", "N", number(options.partition_count, 1),
      "How many; num.partitions by default");
  add(create, "-r,--replicas", "N", number(options.replica_count, 1), "Copies of each partition");
  add_many(create, "-c,--config", "NAME=VALUE", settings(options.settings), "A topic setting");
  create->add_flag("--if-not-exists", options.if_not_exists, "Leave an existing topic as it is, and succeed");

  CLI::App* list = commands.add(family, "list", help::kTopicList, list_topics, options);
  list->add_flag("-a,--all", options.show_internal, "Include internal topics");

  add_name(commands.add(family, "describe", help::kTopicDescribe, describe_topic, options), "NAME",
           options.topic);

  CLI::App* alter = commands.add(family, "alter", help::kTopicAlter, alter_topic, options);
  add_name(alter, "NAME", options.topic);
  add(alter, "-p,--partitions", "N", number(options.partition_count, 1), "Grow to this many in all");
  add_setting_changes(alter, options);

  CLI::App* trim = commands.add(family, "trim", help::kTopicTrim, trim_topic, options);
  add_name(trim, "NAME", options.topic);
  add(trim, "--before", "POSITION", position(options.before), "The first record to keep")->required();
  add_partitions(trim, options.partitions);
  add_dry_run(trim, options.dry_run);

  CLI::App* remove = commands.add(family, "delete", help::kTopicDelete, delete_topic, options);
  add_name(remove, "NAME", options.topic);
  remove->add_flag("--if-exists", options.if_exists, "Succeed if there is no such topic");
}

void add_view_commands(Commands& commands) {
  auto& options = commands.options<ViewOptions>();
  CLI::App* family = commands.add_family("view", help::kView);
  CLI::App* create = commands.add(family, "create", help::kViewCreate, create_view, options);
  add_name(create, "NAME", options.name);
  add(create, "--from", "TOPIC", nonempty_text(options.source), "The topic that holds the records")
      ->required();
  add_match(create, options.match);
  add(create, "--lanes", "N", number(options.lanes, 1), "Split each partition by key into N");
  add(create, "--tombstones", "all|matching", tombstones(options.tombstones),
      "Which tombstones to keep; needed to match a compacted topic by header");
  create->add_flag("--if-not-exists", options.if_not_exists, "Succeed if the same view exists");

  commands.add(family, "list", help::kViewList, list_views, options);
  add_name(commands.add(family, "describe", help::kViewDescribe, describe_view, options), "NAME",
           options.name);

  CLI::App* remove = commands.add(family, "delete", help::kViewDelete, delete_view, options);
  add_name(remove, "NAME", options.name);
  remove->add_flag("--if-exists", options.if_exists, "Succeed if there is no such view");
}

void add_produce(Commands& commands) {
  auto& options = commands.options<ProduceOptions>();
  CLI::App* command = commands.add(commands.root(), "produce", help::kProduce, produce, options);
  add_name(command, "TOPIC", options.topic);
  const auto choose_format = [&options](const std::string& name) {
    if (name != "text" && name != "json") fail_usage("{} is neither text nor json", quote(name));
    options.format = name == "json" ? InputFormat::kJson : InputFormat::kText;
  };
  add(command, "--format", "text|json", choose_format,
      "With json, each line is as `consume --json` prints it");
  command->add_flag("--keep-partitions", options.keeps_partitions,
                    "With json, send each record to its partition");
  add(command, "--key-separator", "S", nonempty_text(options.key_separator),
      "Split each line into key and value at the first S");
  add(command, "--null-marker", "TEXT", text(options.null_marker),
      "Send a key or value that is TEXT as null");
  command->add_flag("--crlf,!--no-crlf", options.is_text,
                    "Read UTF-8 text with any system's line ends (the default), or keep every byte but LF");
  add_many(command, "-H,--header", "NAME=VALUE", named_values(options.headers), "A header for every record");
  command->add_flag("--atomic", options.is_atomic, "Store all of the input or none, in one transaction");
  add_properties(command, "producer", options.properties);
}

void add_consume(Commands& commands) {
  auto& options = commands.options<ConsumeOptions>();
  CLI::App* command = commands.add(commands.root(), "consume", help::kConsume, consume, options);
  add_names(command, "TOPIC", options.topics, "")->required();
  add(command, "-g,--group", "GROUP", nonempty_text(options.group),
      "Share the partitions, and commit progress");
  CLI::Option* from = add(command, "--from", "POSITION", position(options.from),
                          "Where to start without a commit; earliest by default");
  CLI::Option* last = add(command, "--last", "N", number(options.last, 1),
                          "Print the last N records of each partition, and stop")
                          ->excludes(from);
  CLI::Option* to = add(command, "--to", "POSITION", position(options.to), "Stop before this record");
  add(command, "-n,--count", "N", number(options.count, 0), "Stop after N records");
  command->add_flag("--until-end", options.until_end, "Stop at the end that each partition has now")
      ->excludes(to);
  command->add_flag("--follow", options.follows, "After --last, wait for more")
      ->needs(last)
      ->excludes(to)
      ->excludes("--until-end");
  add_partitions(command, options.partitions);
  add_match(command, options.match);
  add(command, "--contains", "TEXT", nonempty_text(options.contains),
      "Only records whose value has this text");
  add_output_flags(command, options.output);
  add_properties(command, "consumer", options.properties);
}

void add_search(Commands& commands) {
  auto& options = commands.options<SearchOptions>();
  RecordSearch& search = options.search;
  CLI::App* command = commands.add(commands.root(), "search", help::kSearch, search_topic, options);
  add_name(command, "TOPIC", search.topic);
  add(command, "-k,--key", "KEY", text(search.key), "Only records with this key");
  const auto add_header = [&search](const std::string& argument) {
    const std::size_t equals = argument.find('=');
    search.headers.push_back({argument.substr(0, equals)});
    if (equals != std::string::npos) search.headers.back().value = argument.substr(equals + 1);
  };
  add_many(command, "-H,--header", "NAME[=VALUE]", add_header, "Only records with this header");
  add(command, "--contains", "TEXT", nonempty_text(search.contains),
      "Only records whose value has this text");
  add(command, "--from", "POSITION", position(options.from), "The first record to look at");
  add(command, "--to", "POSITION", position(options.to), "The first record not to look at");
  add_partitions(command, search.partitions);
  command->add_flag("--newest-first", search.newest_first, "Search backwards from the end");
  add(command, "-n,--count", "N", number(options.count, 1), "Stop after N records");
  add_output_flags(command, options.output);
}

void add_demo(Commands& commands) {
  auto& options = commands.options<DemoOptions>();
  add(commands.add(commands.root(), "demo", help::kDemo, run_demo, options), "--seconds", "N",
      number(options.seconds, 1), "Stop after N seconds; 600 by default");
}

void add_bench_commands(Commands& commands) {
  auto& options = commands.options<BenchOptions>();
  CLI::App* family = commands.add_family("bench", help::kBench);
  const auto add_bench = [&](const std::string& name, const help::Page& page, auto* function) {
    CLI::App* command = commands.add(family, name, page, function, options);
    add_name(command, "TOPIC", options.topic);
    add(command, "-n,--count", "N", number(options.count, 1), "Stop after N records");
    add(command, "--seconds", "N", number(options.seconds, 1), "Stop after N seconds");
    return command;
  };
  CLI::App* writing = add_bench("produce", help::kBenchProduce, bench_produce);
  add_properties(add_bench("consume", help::kBenchConsume, bench_consume), "consumer", options.properties);
  CLI::App* timing = add_bench("latency", help::kBenchLatency, bench_latency);
  add(timing, "--rate", "N", number(options.rate, 1), "Records a second; 1000 by default");
  for (CLI::App* command : {writing, timing}) {
    add(command, "--size", "BYTES", bytes(options.value_bytes), "Of each value; 1000 by default");
    command->add_flag("--keyed", options.keyed, "Give each record a key of its own");
    add_properties(command, "producer", options.properties);
  }
  add_many(timing, "--consumer-property", "NAME=VALUE", named_values(options.consumer_properties.flags),
           "A consumer option");
}

void add_dump(Commands& commands) {
  auto& options = commands.options<DumpOptions>();
  CLI::App* command = commands.add(commands.root(), "dump", help::kDump, dump, options);
  add(command, "FILE", "", nonempty_text(options.file), "A segment: a .log file under DATA/logs")->required();
  command->add_flag("--batches", options.batches_only, "Check the records, but do not print them");
}

}  // namespace baton::cli::grammar
