#include "tests/daemon/node.h"
#include "tests/support/web.h"

namespace baton::test {
namespace {

// Longer than any test may take, so only the event under test can end the wait.
const std::string kWaitLong = " max_wait_ms: 600000 ";

std::string seek(PartitionIndex partition, const std::string& more = "") {
  return fmt::format(" seek {{ topic: 'orders' partition: {} {} }} ", partition, more);
}

TEST_CASE("A fetch reports what it sought and then only the partitions that changed") {
  Node node;
  node.create("orders", 3);
  node.append(kOrders, {"a", "b", "c"});
  const auto stream = node.api().open_fetch();

  const v1::FetchResponse first = stream->ask(seek(0, "offset: 1") + seek(1) + seek(2));
  REQUIRE(first.partitions_size() == 3);
  CHECK(values_of(first.partitions(0)) == Values{"b", "c"});
  CHECK(first.partitions(0).fetch_offset() == 1);
  CHECK(first.partitions(0).next_offset() == 3);
  CHECK(first.partitions(0).high_watermark() == 3);
  CHECK(first.partitions(0).last_stable_offset() == 3);
  CHECK(stream->ask("").partitions().empty());

  stream->send(kWaitLong);
  node.append({"orders", 2}, {"news"});
  const v1::FetchResponse woken = stream->receive();
  REQUIRE(woken.partitions_size() == 1);
  CHECK(woken.partitions(0).partition() == 2);
  CHECK(values_of(woken.partitions(0)) == Values{"news"});

  node.append({"orders", 2}, {"unwanted"});
  CHECK(stream->ask("forget { topic: 'orders' partition: 2 }").partitions().empty());
}

TEST_CASE("Streams that are never read stay within the memory budget and are cancelled for a reader") {
  constexpr int kStreams = 8;
  Node node(Settings{{"queued.max.request.bytes", "4000000"}});
  node.create("orders");
  for (int i = 0; i < 40; ++i) node.append(kOrders, {std::string(900'000, 'x')});
  const auto used_bytes = [&] {
    const std::string name = "\nbaton_memory_budget_used_bytes ";
    const std::string page = http_get("http://" + node.process().http_address() + "/metrics").body;
    return std::stod(page.substr(page.find(name) + name.size()));
  };

  std::vector<std::unique_ptr<FetchStream>> stalled;
  while (std::ssize(stalled) < kStreams) {
    stalled.push_back(node.api().open_fetch());
    stalled.back()->send(seek(0) + "form: RECORD_FORM_BATCHES");
    for (int i = 0; i < 20; ++i) stalled.back()->send("form: RECORD_FORM_BATCHES");
  }
  REQUIRE(eventually([&] { return used_bytes() >= 4'000'000; }));
  // Each of gRPC's threads may pass the limit by one response.
  CHECK(used_bytes() < 4'000'000 + (kStreams * 1'500'000));
  CHECK(node.process().process().wait_for_err("the client has not read its response"));
  CHECK(values_of(node.api().open_fetch()->ask(seek(0, "offset: 39")).partitions(0)).size() == 1);
  stalled.clear();
  CHECK(eventually([&] { return used_bytes() == 0; }));
}

TEST_CASE("A wait ends at its time limit or at the next request") {
  Node node;
  node.create("orders");
  const auto stream = node.api().open_fetch();
  stream->ask(seek(0));
  CHECK(stream->ask("max_wait_ms: 20").partitions().empty());

  for (int i = 0; i < 5; ++i) stream->send(kWaitLong);
  stream->send(seek(0));
  for (int i = 0; i < 5; ++i) CHECK(stream->receive().partitions().empty());
  CHECK(stream->receive().partitions_size() == 1);
}

TEST_CASE("A fetch waits for min_bytes even after its client has half-closed") {
  Node node;
  node.create("orders");
  const auto stream = node.api().open_fetch();
  stream->send(seek(0) + kWaitLong + "min_bytes: 1000");
  const Values values{"small", std::string(1000, 'x')};
  for (const std::string& value : values) node.append(kOrders, {value});

  const auto responses = stream->drain();
  REQUIRE(responses.size() == 1);
  CHECK(values_of(responses[0].partitions(0)) == values);
  CHECK(stream->ending().code == Rpc::kOk);
}

TEST_CASE("An oversized batch comes whole and a busy partition does not starve it") {
  Node node;
  node.create("orders", 2, {{"max.message.bytes", "3000000"}});
  for (int i = 0; i < 10; ++i) node.append(kOrders, {std::string(700'000, 'b')});
  node.append({"orders", 1}, {std::string(2 << 20, 'o')});

  const std::string limit = GENERATE("form: RECORD_FORM_BATCHES max_bytes: 1048576", "max_bytes: 1048576");
  const auto stream = node.api().open_fetch();
  std::array<Offset, 2> next{};
  for (const std::string& request : {seek(0) + seek(1) + limit, limit, limit}) {
    const v1::FetchResponse response = stream->ask(request);
    for (const auto& fetched : response.partitions()) next.at(fetched.partition()) = fetched.next_offset();
  }
  CHECK(next == std::array<Offset, 2>{2, 1});
}

TEST_CASE("Plain records that inflate past a response arrive over several and partitions take turns") {
  constexpr int kRecords = 100;
  Node node;
  node.create("orders", 2);
  const std::string batch = batch_of_values(Values(kRecords, std::string(100'000, 'x')), Compression::kZstd);
  for (const PartitionIndex partition : {0, 1}) node.produce({"orders", partition}, batch);

  const auto stream = node.api().open_fetch();
  std::array<Offset, 2> next{};
  for (int turn = 0; next != std::array<Offset, 2>{kRecords, kRecords}; ++turn) {
    const v1::FetchResponse response = stream->ask(turn == 0 ? seek(0) + seek(1) : "");
    for (const v1::FetchedPartition& fetched : response.partitions()) {
      for (const v1::Record& record : fetched.records())
        REQUIRE(record.offset() == next.at(fetched.partition())++);
      REQUIRE(fetched.next_offset() == next.at(fetched.partition()));
    }
    if (turn == 1) CHECK(std::ranges::min(next) > 0);
    REQUIRE(turn < 10);
  }
}

TEST_CASE("A reader that does not read its responses is served no further ahead than a few") {
  constexpr int kRequests = 150;
  Node node;
  node.create("orders");
  node.append(kOrders, {std::string(1'000'000, 'x')});
  Api idle(node.process().address());
  const auto stream = idle.open_fetch();
  for (int i = 0; i < kRequests; ++i) stream->send(seek(0) + "form: RECORD_FORM_BATCHES");

  // Others are served meanwhile, and the late responses show their work.
  for (int i = 0; i < 50; ++i) node.append(kOrders, {"meanwhile"});
  const auto responses = stream->drain();
  REQUIRE(responses.size() == kRequests);
  CHECK(responses.back().partitions(0).high_watermark() == 51);
}

TEST_CASE("A partition that cannot be read is reported once and the stream goes on") {
  Node node;
  node.create("orders", 6);
  const auto stream = node.api().open_fetch();
  const v1::FetchResponse response = stream->ask(
      seek(0, "offset: 1") + seek(1, "topic_id: '0123456789abcdef'") + seek(2, "topic_id: 'short'") +
      seek(3, "leader_epoch: 9") + seek(4, "offset: -1") + seek(5) + seek(6));
  std::map<PartitionIndex, ErrorCode> codes;
  for (const v1::FetchedPartition& fetched : response.partitions())
    codes[fetched.partition()] = error_of(fetched);
  CHECK(codes == std::map<PartitionIndex, ErrorCode>{{0, ErrorCode::kOffsetOutOfRange},
                                                     {1, ErrorCode::kUnknownTopicId},
                                                     {2, ErrorCode::kUnknownTopicId},
                                                     {3, ErrorCode::kUnknownLeaderEpoch},
                                                     {4, ErrorCode::kOffsetOutOfRange},
                                                     {5, ErrorCode::kNone},
                                                     {6, ErrorCode::kUnknownTopicOrPartition}});

  stream->send(kWaitLong);
  node.api().delete_topic("name: 'orders'");
  const v1::FetchResponse deleted = stream->receive();
  REQUIRE(deleted.partitions_size() == 1);
  CHECK(error_of(deleted.partitions(0)) == ErrorCode::kUnknownTopicOrPartition);
}

TEST_CASE("A header name that is not UTF-8 is escaped in the plain form") {
  Node node;
  node.create("orders");
  const std::array<HeaderView, 1> headers{{{"caf\xe9", "x"}}};
  BatchBuilder builder;
  builder.append({.timestamp = wall_now(), .headers = headers});
  REQUIRE(error_of(node.produce(kOrders, std::move(builder).finish())) == ErrorCode::kNone);
  CHECK(node.records_in(kOrders).at(0).headers(0).name() == "caf\\xe9");
}

TEST_CASE("Offsets are found by time and at the landmarks") {
  Node node;
  node.create("orders");
  for (const TimestampMs time : {1000, 3000, 2000}) {
    node.api().open_produce()->ask(fmt::format("records {{ topic: 'orders' timestamp_ms: {} }}", time));
  }
  CHECK(node.find(kOrders, "timestamp_ms: 0").offset() == 0);
  CHECK(node.find(kOrders, "timestamp_ms: 1001").offset() == 1);
  CHECK(node.find(kOrders, "timestamp_ms: 1001").timestamp_ms() == 3000);
  CHECK(node.find(kOrders, "timestamp_ms: 3001").offset() == -1);
  CHECK(node.find(kOrders, "landmark: LANDMARK_MAX_TIMESTAMP").offset() == 1);
  CHECK(node.start_of(kOrders) == 0);
  CHECK(node.end_of(kOrders) == 3);
  CHECK(error_of(node.find(kOrders, "landmark: 9")) == ErrorCode::kInvalidRequest);
  CHECK(error_of(node.find({"orders", 1}, "")) == ErrorCode::kUnknownTopicOrPartition);
}

TEST_CASE("A restart begins a leader epoch and the end of the old one can be found") {
  Node node;
  node.create("orders");
  node.append(kOrders, {"a", "b"});
  node.crash_and_restart();
  node.append(kOrders, {"c"});
  CHECK(node.records_in(kOrders).at(2).leader_epoch() == 1);

  const v1::FindEpochEndsResponse response = node.api().find_epoch_ends(R"(
      queries { topic: 'orders' epoch: 0 }
      queries { topic: 'orders' epoch: 1 }
      queries { topic: 'orders' epoch: 0 leader_epoch: 0 })");
  CHECK(response.ends(0).end_offset() == 2);
  CHECK(response.ends(1).end_offset() == 3);
  CHECK(error_of(response.ends(2)) == ErrorCode::kFencedLeaderEpoch);
}

}  // namespace
}  // namespace baton::test
