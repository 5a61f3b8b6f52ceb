#pragma once

#include <baton/quota.h>
#include <baton/view.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tools/cli/connection.h"
#include "tools/cli/position.h"

// The commands, and the arguments that command_line.cc parses for them. Those of one family share a struct,
// of which each reads only its own members.
namespace baton::cli {

// The arguments of `baton topic ...`.
struct TopicOptions {
  std::string topic;
  std::optional<std::int32_t> partition_count;
  std::optional<std::int32_t> replica_count;
  NamedValues settings;
  std::vector<std::string> settings_to_reset;
  bool if_not_exists = false;
  bool if_exists = false;
  bool show_internal = false;

  Position before;
  std::vector<PartitionIndex> partitions;
  bool dry_run = false;
};

void create_topic(const GlobalOptions& global, const TopicOptions& options);
void list_topics(const GlobalOptions& global, const TopicOptions& options);
void describe_topic(const GlobalOptions& global, const TopicOptions& options);
void alter_topic(const GlobalOptions& global, const TopicOptions& options);
void trim_topic(const GlobalOptions& global, const TopicOptions& options);
void delete_topic(const GlobalOptions& global, const TopicOptions& options);

// The arguments of `baton view ...`.
struct ViewOptions {
  std::string name;
  std::string source;
  std::vector<std::string> match;
  std::optional<std::int32_t> lanes;
  std::optional<ViewTombstones> tombstones;
  bool if_not_exists = false;
  bool if_exists = false;
};

void create_view(const GlobalOptions& global, const ViewOptions& options);
void list_views(const GlobalOptions& global, const ViewOptions& options);
void describe_view(const GlobalOptions& global, const ViewOptions& options);
void delete_view(const GlobalOptions& global, const ViewOptions& options);

enum class InputFormat : std::uint8_t { kText, kJson };

struct ProduceOptions {
  std::string topic;
  // If absent it is text, unless that looks like a mistake.
  std::optional<InputFormat> format;
  bool keeps_partitions = false;
  std::optional<std::string> key_separator;
  // A key or a value that is exactly this is sent as null.
  std::optional<std::string> null_marker;
  // Whether the input is UTF-8 text as any system saves it. Otherwise every byte but LF is data.
  bool is_text = true;
  NamedValues headers;
  // In one transaction, which the first bad line aborts.
  bool is_atomic = false;
  ClientProperties properties;
};

// Sends each line of standard input as a record. Fails, at the end, if any was not delivered.
void produce(const GlobalOptions& global, const ProduceOptions& options);

// How `consume` and `search` print a record.
struct OutputOptions {
  std::optional<std::string> key_separator;
  // Printed for a null key or value.
  std::string null_marker;
  std::optional<std::string> format;
  // These three are for values in Protobuf.
  std::optional<std::string> schema_file;
  std::optional<std::string> message_type;
  std::vector<std::string> import_folders;
};

struct ConsumeOptions {
  std::vector<std::string> topics;
  std::optional<std::string> group;
  // All of them if empty. Only without a group.
  std::vector<PartitionIndex> partitions;
  // Conditions as a view takes them. Other records count as read.
  std::vector<std::string> match;
  std::string contains;
  std::optional<Position> from;
  std::optional<std::int64_t> last;
  std::optional<Position> to;
  std::optional<std::int64_t> count;
  bool until_end = false;
  bool follows = false;
  OutputOptions output;
  ClientProperties properties;
};

// Prints records until it is told to stop, and never commits one that it has not written out.
void consume(const GlobalOptions& global, const ConsumeOptions& options);

struct SearchOptions {
  RecordSearch search;
  std::optional<Position> from;
  std::optional<Position> to;
  std::optional<std::int64_t> count;
  OutputOptions output;
};

// Prints the records that the brokers find.
void search_topic(const GlobalOptions& global, const SearchOptions& options);

// The arguments of `baton group ...`.
struct GroupOptions {
  std::string group;
  bool watch = false;

  std::optional<Position> to;
  std::optional<std::int64_t> shift;
  std::optional<std::string> from_topic;
  std::vector<std::string> topics;
  std::vector<PartitionIndex> partitions;
  bool dry_run = false;

  NamedValues settings;
  std::vector<std::string> settings_to_reset;

  // Each a member id, an instance id or a client id.
  std::vector<std::string> members;
  bool all_members = false;
  std::string reason = "evicted with `baton group evict`";
};

void list_groups(const GlobalOptions& global, const GroupOptions& options);
void describe_group(const GlobalOptions& global, const GroupOptions& options);
void show_history(const GlobalOptions& global, const GroupOptions& options);
void pause_group(const GlobalOptions& global, const GroupOptions& options);
void resume_group(const GlobalOptions& global, const GroupOptions& options);
void seek_group(const GlobalOptions& global, const GroupOptions& options);
void delete_group(const GlobalOptions& global, const GroupOptions& options);
void evict_members(const GlobalOptions& global, const GroupOptions& options);
void configure_group(const GlobalOptions& global, const GroupOptions& options);

// The arguments of `baton queue ...`.
struct QueueOptions {
  std::string name;
  std::vector<std::string> topics;
  std::optional<std::string> order;
  NamedValues settings;
  std::vector<std::string> settings_to_reset;
  bool if_not_exists = false;
  bool if_exists = false;

  Position to;
  std::vector<PartitionIndex> partitions;
  bool dry_run = false;

  std::optional<int> workers;
  std::vector<std::string> command;
  ClientProperties properties;
};

void create_queue(const GlobalOptions& global, const QueueOptions& options);
void list_queues(const GlobalOptions& global, const QueueOptions& options);
void describe_queue(const GlobalOptions& global, const QueueOptions& options);
void configure_queue(const GlobalOptions& global, const QueueOptions& options);
void seek_queue(const GlobalOptions& global, const QueueOptions& options);
void pause_queue(const GlobalOptions& global, const QueueOptions& options);
void resume_queue(const GlobalOptions& global, const QueueOptions& options);
void redrive_queue(const GlobalOptions& global, const QueueOptions& options);
void delete_queue(const GlobalOptions& global, const QueueOptions& options);
// Runs a command for each job until it is told to stop. It then lets the commands finish.
void work_on_queue(const GlobalOptions& global, const QueueOptions& options);

// The arguments of `baton txn ...`.
struct TransactionOptions {
  std::string id;
  bool all = false;
};

void list_transactions(const GlobalOptions& global, const TransactionOptions& options);
void describe_transaction(const GlobalOptions& global, const TransactionOptions& options);
void abort_transaction(const GlobalOptions& global, const TransactionOptions& options);

// The arguments of `baton cluster ...`.
struct ClusterOptions {
  bool check = false;
  std::optional<std::int32_t> min_nodes;

  std::optional<NodeId> node;
  bool undo = false;

  std::optional<std::int32_t> replicas;
  std::vector<std::string> topics;
  bool cancel = false;

  std::string topic;
  std::optional<PartitionIndex> partition;
  bool force = false;

  MoveOptions moves;
  bool no_wait = false;

  NamedValues settings;
  std::vector<std::string> settings_to_reset;
};

void show_cluster(const GlobalOptions& global, const ClusterOptions& options);
void drain_node(const GlobalOptions& global, const ClusterOptions& options);
void balance_cluster(const GlobalOptions& global, const ClusterOptions& options);
void scrub_cluster(const GlobalOptions& global, const ClusterOptions& options);
void accept_loss(const GlobalOptions& global, const ClusterOptions& options);
void configure_cluster(const GlobalOptions& global, const ClusterOptions& options);

// The arguments of `baton quota ...`.
struct QuotaOptions {
  QuotaEntity entity;
  std::optional<std::uint64_t> produce_rate;
  std::optional<std::uint64_t> consume_rate;
  std::optional<std::int32_t> request_percentage;
};

void set_quota(const GlobalOptions& global, const QuotaOptions& options);
void list_quotas(const GlobalOptions& global, const QuotaOptions& options);
void delete_quota(const GlobalOptions& global, const QuotaOptions& options);

// The arguments of `baton mirror ...`.
struct MirrorOptions {
  MirrorDefinition mirror;
  std::optional<std::string> properties;
  std::optional<std::uint64_t> rate;
  bool dry_run = false;
  Promotion promotion;
};

void create_mirror(const GlobalOptions& global, const MirrorOptions& options);
void show_mirrors(const GlobalOptions& global, const MirrorOptions& options);
void alter_mirror(const GlobalOptions& global, const MirrorOptions& options);
void pause_mirror(const GlobalOptions& global, const MirrorOptions& options);
void resume_mirror(const GlobalOptions& global, const MirrorOptions& options);
void promote_mirror(const GlobalOptions& global, const MirrorOptions& options);
void delete_mirror(const GlobalOptions& global, const MirrorOptions& options);

// The arguments of `baton user ...`.
struct UserOptions {
  std::string name;
  bool if_exists = false;
};

// The arguments of `baton acl ...`.
struct AclOptions {
  std::optional<std::string> user;
  std::vector<std::string> operations;
  // A name that ends in `*` is a prefix.
  std::vector<std::string> topics;
  std::vector<std::string> groups;
  std::vector<std::string> transactional_ids;
  bool cluster = false;
  bool deny = false;
  std::optional<std::string> host;
};

void set_user(const GlobalOptions& global, const UserOptions& options);
void list_users(const GlobalOptions& global, const UserOptions& options);
void delete_user(const GlobalOptions& global, const UserOptions& options);

void add_acls(const GlobalOptions& global, const AclOptions& options);
void list_acls(const GlobalOptions& global, const AclOptions& options);
void delete_acls(const GlobalOptions& global, const AclOptions& options);

struct DemoOptions {
  std::optional<int> seconds;
};

// Feeds a small topic to a group whose members come and go, until it is stopped or its time is up.
void run_demo(const GlobalOptions& global, const DemoOptions& options);

struct BenchOptions {
  std::string topic;
  std::uint64_t value_bytes = 1000;
  bool keyed = false;
  std::optional<std::int64_t> count;
  std::optional<std::int32_t> seconds;
  std::optional<std::int32_t> rate;
  // The producer's, except in bench_consume().
  ClientProperties properties;
  // Only for bench_latency(), which has both.
  ClientProperties consumer_properties;
};

// Each prints its progress, and then its figures. A request to stop ends it early, with those so far.
void bench_produce(const GlobalOptions& global, const BenchOptions& options);
void bench_consume(const GlobalOptions& global, const BenchOptions& options);
void bench_latency(const GlobalOptions& global, const BenchOptions& options);

struct DumpOptions {
  std::filesystem::path file;
  bool batches_only = false;
};

// Prints a segment file, without a broker. Prints all that it can reach before it fails on damage.
void dump(const GlobalOptions& global, const DumpOptions& options);

}  // namespace baton::cli
