#pragma once

#include <string_view>

// What --help says about each command, besides its flags.
namespace baton::cli::help {

struct Page {
  std::string_view summary;
  std::string_view details;
};

inline constexpr std::string_view kGlobalFlags =
    "Every command also takes -b HOST:PORT,... (or BATON_BROKERS), --json, and the flags for TLS and\n"
    "logging in that `baton --help` lists.";

inline constexpr Page kBaton{"The command-line client of Baton, a log broker", R"(Examples:
  baton topic create orders -p 6
  baton produce orders --key-separator : < orders.txt
  baton consume orders -g billing
  baton group describe billing

`baton COMMAND --help` says more. The exit code is 0, 1 for a failure, or 2 for bad arguments.)"};

inline constexpr Page kTopic{"Create, inspect, change and delete topics", R"(Examples:
  baton topic create orders -p 12
  baton topic describe orders)"};

inline constexpr Page kTopicCreate{"Create a topic", R"(Examples:
  baton topic create orders -p 12
  baton topic create profiles -c cleanup.policy=compact --if-not-exists)"};

inline constexpr Page kTopicList{"List the topics", R"(Examples:
  baton topic list
  baton topic list --json | jq -r '.[].topic')"};

inline constexpr Page kTopicDescribe{"Show a topic's partitions, offsets, sizes and settings", R"(Examples:
  baton topic describe orders
  baton topic describe orders --json | jq '[.partitions[].end_offset] | add')"};

inline constexpr Page kTopicAlter{"Change a topic's settings, or add partitions", R"(Examples:
  baton topic alter orders -c retention.ms=7d -c segment.bytes=100MB
  baton topic alter orders --reset retention.ms
  baton topic alter orders -p 24)"};

inline constexpr Page kTopicTrim{
    "Delete a topic's oldest records",
    R"(POSITION is latest, an offset, an ISO 8601 time, or an age such as 15m or 7d.

Examples:
  baton topic trim orders --before 7d --dry-run
  baton topic trim orders -p 3 --before 1500
  baton topic trim orders --before latest     # every record)"};

inline constexpr Page kTopicDelete{"Delete a topic, its records, and every group's offsets in it",
                                   R"(Examples:
  baton topic delete orders
  baton topic delete scratch --if-exists)"};

inline constexpr Page kView{"Filter a topic, or split it among more consumers, without copying it",
                            R"(Examples:
  baton view create payments --from shop-events --match header.type=pay
  baton consume payments -g billing)"};

inline constexpr Page kViewCreate{
    "Create a read-only topic that is computed from another",
    R"(FIELD is key or header.NAME. In a PATTERN, * is one dot-separated word and # is any number of them.
A record must fit one pattern of each field that is named. The definition cannot be changed later.
To match a compacted topic by header, choose --tombstones: `all` passes on every deletion, and so shows
keys that the view otherwise hides; `matching` passes on only those with matching headers.

Examples:
  baton view create sales --from shop-events --match 'header.type=order.*' --match header.type=pay
  baton view create orders-x8 --from orders --lanes 8)"};

inline constexpr Page kViewList{"List the views", R"(Examples:
  baton view list
  baton view list --json | jq -r '.[].view.source')"};

inline constexpr Page kViewDescribe{"Show a view's definition and partitions", R"(Examples:
  baton view describe sales)"};

inline constexpr Page kViewDelete{"Delete a view and every group's offsets in it; the records stay",
                                  R"(Examples:
  baton view delete sales --if-exists)"};

inline constexpr Page kProduce{
    "Send each line of standard input as a record",
    R"(The input is UTF-8 text. Line ends and byte-order marks are dropped, whichever system saved it.
A bad line is reported by number and the others are still sent.
The exit code is 0 only if no line failed. With --atomic, nothing is stored unless every line is.

Examples:
  echo hello | baton produce greetings
  baton produce orders --key-separator $'\t' -H source=import < orders.tsv
  baton produce prices --atomic < prices.txt
  baton produce orders-copy --format json --keep-partitions < orders.jsonl
  tail -F app.log | baton produce logs -X compression.type=zstd
  echo user-7:NULL | baton produce profiles --key-separator : --null-marker NULL   # a tombstone)"};

inline constexpr Page kConsume{
    "Print records, one on each line",
    R"(POSITION is earliest, latest, an offset, an ISO 8601 time, or an age such as 15m or 7d.
In a FORMAT, %t is the topic, %p the partition, %o the offset, %T the timestamp, %k the key, %s the value,
%K and %S their sizes, %R the value's size in four bytes, and %h the headers.
With a group, only records that were written out are committed. Ctrl-C leaves the group cleanly.

Examples:
  baton consume orders --until-end --key-separator :
  baton consume orders -g billing              # run several to share the partitions
  baton consume orders --from 15m --json | jq .value
  baton consume orders --until-end --json > orders.jsonl     # `produce --format json` reads it
  baton consume orders --from 2h --to 1h -f '%T %p@%o %k=%s\n'
  baton consume orders --last 10 --proto shop.proto --message Order
  baton consume orders --match 'key=eu.#'      # filters here; a view filters at the broker
  baton consume orders -p 3 --from 1500 -n 1
  baton consume orders -X isolation.level=read_uncommitted   # open and aborted transactions too
  baton consume __consumer_offsets             # commits and members, decoded)"};

inline constexpr Page kSearch{
    "Find records in all of a topic's partitions, at the brokers",
    R"(A record must meet every condition. POSITION and FORMAT are as for `baton consume`. Ctrl-C stops it.
Here --key is a record's, so put that of a --cert before `search`.
Examples:
  baton search orders --key user-7
  baton search orders --contains declined --from 2h --json
  baton search orders -H trace-id=4bf92f35 --newest-first -n 1)"};

inline constexpr Page kGroup{"Inspect and manage consumer groups", R"(Examples:
  baton group describe billing --watch
  baton group seek billing --to earliest)"};

inline constexpr Page kGroupList{"List the groups and their lag", R"(Examples:
  baton group list
  baton group list --json | jq -r '.[] | select(.state == "Empty").group')"};

inline constexpr Page kGroupDescribe{"Show a group's members, offsets and lag", R"(Examples:
  baton group describe billing --watch
  baton group describe billing --json | jq .lag)"};

inline constexpr Page kGroupHistory{
    "Show a group's latest rebalances: why, what moved, and how long it waited", R"(Examples:
  baton group history billing
  baton group history billing --json | jq '.[-1].causes')"};

inline constexpr Page kGroupPause{"Stop an incremental group from consuming, and keep its members",
                                  R"(Each member commits and gives up its partitions at its next poll.

Examples:
  baton group pause billing)"};

inline constexpr Page kGroupResume{"Give a paused group its partitions back", R"(Examples:
  baton group resume billing)"};

inline constexpr Page kGroupSeek{
    "Move a group's offsets",
    R"(POSITION is earliest, latest, an offset, an ISO 8601 time, or an age such as 15m or 7d.
An incremental group may be running. A classic one must be stopped.

Examples:
  baton group seek billing --to 2h --dry-run
  baton group seek billing --to 2025-03-01T14:30Z
  baton group seek billing --shift -100        # read the last 100 of each partition again
  baton group seek billing -t orders -p 3 --to 1500
  baton group seek billing -t orders-x8 --from-topic orders   # onto a view, skipping nothing)"};

inline constexpr Page kGroupDelete{"Delete a group that is not running, or some of its offsets", R"(Examples:
  baton group delete billing
  baton group delete billing -t old-orders)"};

inline constexpr Page kGroupEvict{"Remove members now, instead of waiting for their timeouts",
                                  R"(Their partitions go to the others. A member that still runs joins again.

Examples:
  baton group evict billing worker-3 --reason 'its host is down'
  baton group evict billing --all)"};

inline constexpr Page kGroupConfigure{"Show or change a group's settings", R"(The group need not exist yet.

Examples:
  baton group configure billing
  baton group configure billing -c consumer.session.timeout.ms=10000)"};

inline constexpr Page kQueue{"Run job queues, with key order, retries and dead letters", R"(Examples:
  baton queue create mailer -t mails --order key
  baton queue work mailer mails --workers 8 -- ./send-mail
  baton queue describe mailer)"};

inline constexpr Page kQueueCreate{"Create a queue",
                                   R"(This is optional: a queue's first worker creates it too.

Examples:
  baton queue create mailer -t mails --order key
  baton queue create thumbnails -t uploads -c share.delivery.count.limit=10)"};

inline constexpr Page kQueueList{"List the queues", R"(Examples:
  baton queue list
  baton queue list --json | jq -r '.[] | select(.dead > 0) | .queue')"};

inline constexpr Page kQueueDescribe{"Show a queue's jobs, blocked keys and workers", R"(Examples:
  baton queue describe mailer)"};

inline constexpr Page kQueueConfigure{"Show or change a queue's settings", R"(Examples:
  baton queue configure mailer
  baton queue configure mailer -c share.retry.backoff.ms=5000 --reset share.order)"};

inline constexpr Page kQueueSeek{
    "Skip jobs, or run them again",
    R"(Every record before the position is then finished, and every record from there on is a new job.

Examples:
  baton queue seek mailer --to 2h --dry-run
  baton queue seek mailer --to latest)"};

inline constexpr Page kQueuePause{"Stop handing out a queue's jobs",
                                  R"(Workers finish the jobs that they hold.

Examples:
  baton queue pause mailer)"};

inline constexpr Page kQueueResume{"Hand out a paused queue's jobs again", R"(Examples:
  baton queue resume mailer)"};

inline constexpr Page kQueueRedrive{
    "Offer a queue's dead letters to its workers again",
    R"(Each gets a fresh count of deliveries. No other reader of the topic sees it again.

Examples:
  baton queue redrive mailer)"};

inline constexpr Page kQueueDelete{"Delete a queue that has no workers",
                                   R"(Its topics and its dead letters stay.

Examples:
  baton queue delete mailer)"};

inline constexpr Page kQueueWork{
    "Run a command for each job",
    R"(Give the command after --. It gets the job's value on its standard input, and the rest in the variables
BATON_JOB_KEY, BATON_JOB_HEADER_<NAME>, BATON_JOB_TOPIC, BATON_JOB_PARTITION, BATON_JOB_OFFSET,
BATON_JOB_TIMESTAMP and BATON_JOB_DELIVERY_COUNT. The exit code 0 accepts the job, and any other
releases it for a retry.

Examples:
  baton queue work mailer mails --workers 8 -- ./send-mail --html)"};

inline constexpr Page kTxn{"Inspect and abort transactions", R"(Examples:
  baton txn list
  baton txn abort billing-1)"};

inline constexpr Page kTxnList{"List the unfinished transactions", R"(Examples:
  baton txn list
  baton txn list --all --json | jq -r '.[].transactional_id')"};

inline constexpr Page kTxnDescribe{"Show a transactional id's producer, state and partitions", R"(Examples:
  baton txn describe billing-1)"};

inline constexpr Page kTxnAbort{
    "Abort an open transaction now, instead of waiting for its timeout",
    R"(Its records and offsets are dropped, and readers go on. Its producer can no longer commit it.

Examples:
  baton txn abort billing-1)"};

inline constexpr Page kCluster{"Check the cluster's health, repair it, and move replicas", R"(Examples:
  baton cluster status
  baton cluster drain 3
  baton cluster balance)"};

inline constexpr Page kClusterStatus{
    "Show the nodes, and partitions that are offline, short of replicas or moving",
    R"(Examples:
  baton cluster status
  baton cluster status --check --min-nodes 3   # a health check
  baton cluster status --json | jq .under_replicated_count)"};

inline constexpr Page kClusterDrain{
    "Move every replica off a node, and give it no new ones",
    R"(The node may be down. Partitions keep serving while they move, and Ctrl-C leaves the moves running.

Examples:
  baton cluster drain 3 --dry-run
  baton cluster drain 3 --rate 200M
  baton cluster drain 3 --undo)"};

inline constexpr Page kClusterBalance{
    "Even out replicas and leaders among the nodes, or change a count of replicas",
    R"(Partitions keep serving while they move, and Ctrl-C leaves the moves running.
Run it again with another --rate to change the pace of the moves under way.

Examples:
  baton cluster balance --dry-run
  baton cluster balance                        # after adding a node
  baton cluster balance --replicas 3 --topic orders
  baton cluster balance --cancel)"};

inline constexpr Page kClusterScrub{
    "Verify every replica on its disk now, and repair what is damaged",
    R"(Each node also does this by itself, once a week. It exits with 1 if damage remains, and Ctrl-C leaves the
scrub running.

Examples:
  baton cluster scrub
  baton cluster scrub --no-wait)"};

inline constexpr Page kClusterAcceptLoss{
    "Give up a partition's damaged records that no replica has",
    R"(Readers and new replicas then skip those offsets. This cannot be undone. `baton cluster status` lists them.

Examples:
  baton cluster accept-loss orders 3)"};

inline constexpr Page kClusterConfigure{
    "Show or change the topic defaults and the log level of every node",
    R"(A change takes effect at once, and overrides the nodes' own settings.

Examples:
  baton cluster configure
  baton cluster configure -c retention.ms=1d -c log.level=debug
  baton cluster configure --reset log.level)"};

inline constexpr Page kMirror{"Copy topics from Kafka or another Baton, with their offsets", R"(Examples:
  baton mirror create old --from kafka-1:9092
  baton mirror status
  baton mirror promote old)"};

inline constexpr Page kMirrorCreate{
    "Start copying a cluster's topics and its groups' offsets",
    R"(The copies can be read at once, and written to after `baton mirror promote`.

Examples:
  baton mirror create old --from kafka-1:9092 --dry-run
  baton mirror create old --properties client.properties --topics 'orders|billing-.*' --rate 50M)"};

inline constexpr Page kMirrorStatus{"Show each topic's progress, lag and time left", R"(Examples:
  baton mirror status
  baton mirror status old --json | jq '[.[].topics[].lag] | add')"};

inline constexpr Page kMirrorAlter{
    "Change a mirror's rate, or how it reaches its source",
    R"(--from and --properties replace the address, TLS and the log-in together.

Examples:
  baton mirror alter old --rate 0
  baton mirror alter old --properties renewed.properties)"};

inline constexpr Page kMirrorPause{"Stop copying for now", R"(Examples:
  baton mirror pause old)"};

inline constexpr Page kMirrorResume{"Go on copying, and try the stopped topics again", R"(Examples:
  baton mirror resume old)"};

inline constexpr Page kMirrorPromote{
    "Make the copies writable, once nothing is missing",
    R"(Stop the source's producers and consumers first. --force is for a source that is lost: it aborts
the transactions that are open in the copy, each partition by itself.

Examples:
  baton mirror promote old
  baton mirror promote old -t orders -t payments --timeout 10m
  baton mirror promote main-site --force)"};

inline constexpr Page kMirrorDelete{"Delete a mirror whose topics are all promoted or deleted", R"(Examples:
  baton mirror delete old)"};

inline constexpr Page kQuota{"Limit how fast users and clients may write and read", R"(Examples:
  baton quota set --for-user reports --consume 10M
  baton quota list)"};

inline constexpr Page kQuotaSet{"Set limits for a user, a client id or both",
                                R"(The quota's other limits stay as they are.

Examples:
  baton quota set --for-user reports --consume 10M
  baton quota set --for-client-id '*' --produce 50M --request-time 50)"};

inline constexpr Page kQuotaList{"List the quotas", R"(Examples:
  baton quota list)"};

inline constexpr Page kQuotaDelete{"Remove all limits of a quota", R"(Examples:
  baton quota delete --for-user reports)"};

inline constexpr Page kUser{"Manage who may log in", R"(Examples:
  baton user set billing
  baton acl add billing read --topic orders --group billing)"};

inline constexpr Page kUserSet{
    "Create a user, or change a password",
    R"(It asks for the password, or reads it from standard input. Whoever logged in with an older one loses all rights.

Examples:
  baton user set ann
  baton user set billing < billing.password)"};

inline constexpr Page kUserList{"List the users, besides admin", R"(Examples:
  baton user list)"};

inline constexpr Page kUserDelete{"Delete a user, whose connections lose all rights at once", R"(Examples:
  baton user delete ann && baton acl delete ann)"};

inline constexpr Page kAcl{"Manage what users may do", R"(Examples:
  baton acl add shop write --topic orders
  baton acl list)"};

inline constexpr Page kAclAdd{
    "Allow or deny operations on topics, groups, transactional ids or the cluster",
    R"(OPERATION is read, write, create, delete, alter, describe, describe-configs, alter-configs, idempotent-write or all.
A user may do what some rule allows and none denies.

Examples:
  baton acl add billing read --topic orders --group billing
  baton acl add shop write create --topic 'shop-*'
  baton acl add billing write --topic invoices --transactional-id 'billing-*'
  baton acl add ops describe --cluster --topic '*' --group '*'
  baton acl add '*' all --topic salaries --deny)"};

inline constexpr Page kAclList{"List the rules", R"(Examples:
  baton acl list
  baton acl list billing --json)"};

inline constexpr Page kAclDelete{
    "Delete the rules that `acl add` makes of the same arguments, or all of a user's", R"(Examples:
  baton acl delete billing read --topic orders
  baton acl delete billing)"};

inline constexpr Page kDemo{
    "Run a small workload whose members come and go, to watch in the console",
    R"(It uses the topic demo-orders, the view demo-payments and the group demo-billing.

Examples:
  baton demo                                   # then open http://localhost:8092)"};

inline constexpr Page kBench{"Measure a cluster's throughput and latency", R"(Examples:
  baton bench produce scratch
  baton bench consume scratch
  baton bench latency scratch
  baton topic delete scratch)"};

inline constexpr Page kBenchProduce{
    "Write made-up records as fast as the cluster takes them",
    R"(It runs for 10 seconds unless told otherwise, and can write gigabytes. The records stay in TOPIC.

Examples:
  baton bench produce scratch --size 100 -n 1000000
  baton bench produce scratch --keyed -X compression.type=lz4)"};

inline constexpr Page kBenchConsume{
    "Read a topic from start to end as fast as it comes",
    R"(It fails if a record that `baton bench` wrote is damaged, repeated or out of order. It commits nothing.

Examples:
  baton bench consume scratch
  baton bench consume orders --seconds 30 -X fetch.max.bytes=16777216)"};

inline constexpr Page kBenchLatency{
    "Time records from producer to consumer, at a fixed rate",
    R"(Each is timed from when it was due to be sent. After a second to warm up, it runs for 10 seconds unless
told otherwise. The records stay in TOPIC.

Examples:
  baton bench latency scratch --rate 5000 --size 200
  baton bench latency scratch -X acks=1)"};

inline constexpr Page kDump{"Print and check a segment file, without a broker", R"(Examples:
  baton dump 00000000000000000000.log
  find baton-data/logs/orders -name '*.log' | xargs -n 1 baton dump --batches)"};

}  // namespace baton::cli::help
