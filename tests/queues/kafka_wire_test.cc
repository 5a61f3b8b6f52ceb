#include "proto/kafka/cluster_messages.h"
#include "proto/kafka/group_messages.h"
#include "proto/kafka/share_messages.h"
#include "proto/kafka/topic_messages.h"
#include "tests/queues/post_office.h"
#include "tests/support/kafka/raw_client.h"
#include "tests/support/kafka/records.h"

namespace baton::test::queueing {
namespace {

using namespace kafka;  // NOLINT(google-build-using-namespace)
using Batches = std::vector<AcknowledgementBatch>;

constexpr std::int8_t kAcceptType = 1;
constexpr std::int8_t kReleaseType = 2;
constexpr std::int8_t kRejectType = 3;
constexpr std::int8_t kRenewType = 4;

// A share consumer of "mails", one request at a time.
struct WireWorker {
  WireWorker(const PostOffice& office, std::string member)
      : client(office.broker.kafka_address()),
        id(std::move(member)),
        topic_id(client.call(MetadataRequest{.topics = {{{.name = "mails"}}}}).topics.at(0).topic_id) {}

  ShareGroupHeartbeatResponse beat(std::int32_t member_epoch, const std::string& queue = "mailer") {
    ShareGroupHeartbeatRequest request{queue, id, member_epoch};
    if (member_epoch == 0) request.subscribed_topic_names = {"mails"};
    return client.call(request);
  }

  ShareFetchRequest next_fetch(Batches batches = {}, std::int32_t max_records = 100) {
    return {.group_id = "mailer",
            .member_id = id,
            .share_session_epoch = epoch++,
            .max_wait_ms = kEndlessWaitMs,
            .max_records = max_records,
            .topics = {{topic_id, {{0, std::move(batches)}}}}};
  }

  ShareFetchedPartition fetch(Batches batches = {}, std::int32_t max_records = 100) {
    return client.call(next_fetch(std::move(batches), max_records)).responses.at(0).partitions.at(0);
  }

  ErrorCode acknowledge(Batches batches, bool closes = false) {
    const auto response = client.call(ShareAcknowledgeRequest{
        "mailer", id, closes ? -1 : epoch++, false, {{topic_id, {{0, std::move(batches)}}}}});
    return response.responses.empty() ? response.error_code
                                      : response.responses[0].partitions.at(0).error_code;
  }

  RawClient client;
  std::string id;
  Uuid topic_id;
  std::int32_t epoch = 0;
};

// As "FIRST-LAST:DELIVERIES".
Values ranges_in(const ShareFetchedPartition& fetched) {
  Values ranges;
  for (const auto& [first, last, count] : fetched.acquired_records)
    ranges.push_back(fmt::format("{}-{}:{}", first, last, count));
  return ranges;
}

TEST_CASE("A share consumer's first heartbeat assigns it every partition and the group shows who is in") {
  PostOffice office;
  WireWorker worker(office, "m1");
  const ShareGroupHeartbeatResponse joined = worker.beat(0, "new");
  REQUIRE(joined.error_code == kNone);
  CHECK(joined.assignment->topic_partitions.at(0).partitions == std::vector{0});
  CHECK(joined.heartbeat_interval_ms == 500);
  CHECK_FALSE(worker.beat(joined.member_epoch, "new").assignment);
  office.admin.create_partitions("mails", 2);
  CHECK(worker.beat(joined.member_epoch, "new").assignment->topic_partitions.at(0).partitions ==
        std::vector{0, 1});

  const auto described = worker.client.call(ShareGroupDescribeRequest{{"new", "nobody"}}).groups;
  CHECK((described.at(0).group_state == "Stable" && described[0].members.at(0).member_id == "m1"));
  CHECK(described.at(1).error_code == kGroupIdNotFound);
  CHECK(worker.client.call(ListGroupsRequest{.types_filter = {"share"}}).groups.size() == 2);
  CHECK(worker.client.call(ListGroupsRequest{.types_filter = {"classic", "consumer"}}).groups.empty());
  const auto deletion = [&] {
    return worker.client.call(DeleteGroupsRequest{{"new"}}).results.at(0).error_code;
  };
  CHECK(deletion() == kNonEmptyGroup);
  CHECK(worker.beat(-1, "new").error_code == kNone);
  CHECK(worker.beat(joined.member_epoch, "new").error_code == kUnknownMemberId);
  CHECK(deletion() == kNone);
}

TEST_CASE("A share fetch holds only the records that it acquired in either mode") {
  PostOffice office(kKeyOrder);
  office.post({"a1", "a2", "b1", "c1", "d1"});
  WireWorker worker(office, "m1");
  ShareFetchRequest request = worker.next_fetch({}, 3);
  request.share_acquire_mode = static_cast<std::int8_t>(GENERATE(0, 1));
  const ShareFetchResponse response = worker.client.call(request);
  CHECK(response.acquisition_lock_timeout_ms == kHour.count());
  const ShareFetchedPartition& fetched = response.responses.at(0).partitions.at(0);
  CHECK(ranges_in(fetched) == Values{"0-0:1", "2-3:1"});
  CHECK(values_in(fetched.records.bytes) == Values{"a1", "b1", "c1"});
}

TEST_CASE("A share fetch for no records takes none and does not wait") {
  PostOffice office;
  office.post({"a1"});
  WireWorker worker(office, "m1");
  CHECK(worker.client.call(worker.next_fetch({}, 0)).responses.empty());
  CHECK(ranges_in(worker.fetch()) == Values{"0-0:1"});
}

TEST_CASE("A restart frees the unordered jobs of Kafka's clients soon and leaves the SDK its locks") {
  PostOffice office;
  office.post({"a1"});
  QueueConsumer patient = office.worker();
  const Job held = take(patient, 1)[0];
  office.post({"b1"});
  WireWorker before(office, "m1");
  before.fetch();
  office.crash();
  CHECK(ranges_in(WireWorker(office, "m2").fetch()) == Values{"1-1:2"});
  patient.accept(held);
  CHECK_NOTHROW(patient.commit_sync());
}

TEST_CASE("Each type of acknowledgement has its effect") {
  PostOffice office;
  office.post({"a1", "b1", "c1", "d1"});
  WireWorker worker(office, "m1");
  REQUIRE(ranges_in(worker.fetch()) == Values{"0-3:1"});
  const ShareFetchedPartition next =
      worker.fetch({{0, 3, {kAcceptType, kReleaseType, kRejectType, kRenewType}}});
  CHECK(next.acknowledge_error_code == kNone);
  CHECK(ranges_in(next) == Values{"1-1:2"});
  office.await_dead_letters(1);
  CHECK(office.describe().jobs.held == 2);

  // A fetch that renews takes nothing and does not wait.
  office.post({"e1"});
  ShareFetchRequest renewal = worker.next_fetch({{3, 3, {kRenewType}}}, 0);
  renewal.is_renew_ack = true;
  CHECK(worker.client.call(renewal).responses.at(0).partitions.at(0).acquired_records.empty());
  office.admin.configure_queue("mailer", {.set = {{"share.renew.acknowledge.enable", "false"}}});
  CHECK(worker.acknowledge({{3, 3, {kRenewType}}}) == kInvalidRecordState);
  CHECK(ranges_in(worker.fetch()) == Values{"4-4:1"});
  // A gap where there is a job must not finish it.
  CHECK(ranges_in(worker.fetch({{3, 3, {0}}})) == Values{"3-3:2"});
}

TEST_CASE("A wrong acknowledgement is refused and loses no job") {
  PostOffice office;
  office.post({"a1", "b1"});
  WireWorker holder(office, "m1");
  holder.fetch({}, 1);
  WireWorker other(office, "m2");
  other.fetch();
  CHECK(other.acknowledge({{0, 0, {kAcceptType}}}) == kInvalidRecordState);
  CHECK(other.acknowledge({{7, std::numeric_limits<Offset>::max(), {kAcceptType}}}) == kInvalidRecordState);
  for (const Batches& wrong :
       {Batches{{1, 0, {kAcceptType}}}, Batches{{1, 1, {9}}}, Batches{{1, 1, {}}},
        Batches{{1, 3, {kAcceptType, kAcceptType}}}, Batches{{1, 1, {kAcceptType}}, {1, 1, {kAcceptType}}}})
    CHECK(other.acknowledge(wrong) == kInvalidRequest);
  CHECK(office.describe().jobs.held == 2);
}

TEST_CASE("A share session checks its epoch and gives its jobs back when it ends") {
  PostOffice office;
  office.post({"a1", "b1"});
  std::optional<WireWorker> first(std::in_place, office, "m1");
  first->epoch = 1;
  CHECK(first->acknowledge({}) == kShareSessionNotFound);
  first->epoch = 0;
  first->fetch();
  first->epoch = 5;
  CHECK(first->acknowledge({}) == kInvalidShareSessionEpoch);
  first->epoch = 1;

  WireWorker second(office, "m2");
  second.client.send(second.next_fetch());
  CHECK(first->acknowledge({{0, 0, {kAcceptType}}}, /*closes=*/GENERATE(false, true)) == kNone);
  first.reset();
  CHECK(ranges_in(second.client.receive<ShareFetchRequest>().responses.at(0).partitions.at(0)) ==
        Values{"1-1:2"});
}

TEST_CASE("Kafka's admin calls describe and move and delete a queue's offsets") {
  PostOffice office;
  office.post({"a1", "b1", "c1"});
  WireWorker worker(office, "m1");
  const auto described = [&] {
    return worker.client.call(DescribeShareGroupOffsetsRequest{{{"mailer", std::nullopt}}}).groups.at(0);
  };
  const auto alter = [&] {
    return worker.client.call(AlterShareGroupOffsetsRequest{"mailer", {{"mails", {{0, 3}}}}});
  };
  worker.beat(0);
  worker.fetch();
  worker.acknowledge({{1, 1, {kAcceptType}}});
  const DescribedShareOffset offset = described().topics.at(0).partitions.at(0);
  CHECK((offset.start_offset == 0 && offset.lag == 2));
  CHECK(alter().error_code == kNonEmptyGroup);

  worker.beat(-1);
  CHECK(alter().responses.at(0).partitions.at(0).error_code == kNone);
  CHECK(described().topics.at(0).partitions.at(0).lag == 0);
  CHECK(
      worker.client.call(DeleteShareGroupOffsetsRequest{"mailer", {{"mails"}}}).responses.at(0).error_code ==
      kNone);
  CHECK(described().topics.empty());
}

TEST_CASE("Kafka's config calls reach a group's settings and these take effect") {
  constexpr std::int8_t kGroupResource = 32;
  PostOffice office;
  WireWorker worker(office, "m1");
  const auto set = [&](const std::string& group, const std::string& name, const std::string& value) {
    return worker.client.call(IncrementalAlterConfigsRequest{{{kGroupResource, group, {{name, 0, value}}}}})
        .responses.at(0)
        .error_code;
  };
  CHECK(set("mailer", "share.heartbeat.interval.ms", "77") == kNone);
  CHECK(set("mailer", "share.order", "sideways") == kInvalidConfig);
  CHECK(worker.beat(0).heartbeat_interval_ms == 77);
  const auto shown = worker.client.call(
      DescribeConfigsRequest{{{kGroupResource, "mailer", {{"share.heartbeat.interval.ms"}}}}});
  CHECK(shown.results.at(0).configs.at(0).value == "77");

  CHECK(set("billing", "consumer.heartbeat.interval.ms", "88") == kNone);
  const auto joined = worker.client.call(
      ConsumerGroupHeartbeatRequest{.group_id = "billing",
                                    .member_id = "m",
                                    .rebalance_timeout_ms = 60'000,
                                    .subscribed_topic_names = {{"mails"}},
                                    .topic_partitions = std::vector<HeartbeatPartitions>()});
  CHECK(joined.heartbeat_interval_ms <= 88);
}

}  // namespace
}  // namespace baton::test::queueing
