// Listeners, the order of requests, and clients that misbehave.
#include <sys/resource.h>

#include <fstream>
#include <list>

#include "client/testing/harness/harness.h"
#include "tests/kafka_door/orders_node.h"
#include "tests/support/programs.h"

namespace baton::test {
namespace {

using enum ErrorCode;
using kafka::ApiKey;
using kafka::ApiVersionsRequest;
using kafka::FetchRequest;
using kafka::ProduceRequest;

bool is_served(RawClient& client) {
  return client.send_bytes(client.frame(ApiVersionsRequest{})) && client.receive_frame().has_value();
}

// Reads and discards whatever was sent before.
void await_close(RawClient& client) {
  while (client.receive_frame()) continue;
}

FetchRequest waiting_fetch(const OrdersNode& node) {
  FetchRequest request = fetching(node, {at(5, 0)});
  request.max_wait_ms = kEndlessWaitMs;
  return request;
}

// A figure in KiB from /proc, such as "VmRSS:".
std::int64_t memory_figure(BrokerProcess& broker, std::string_view name) {
  std::ifstream status(fmt::format("/proc/{}/status", broker.process().pid()));
  std::string word;
  while (status >> word && word != name) continue;
  status >> word;
  return std::stoll(word);
}

// Asks for far more than a socket holds.
void ask_for_much(OrdersNode& node, RawClient& client, int fetches) {
  std::string requests;
  for (int i = 0; i < fetches; ++i) requests += client.frame(fetching(node, {at(0, 0)}));
  client.send_bytes(requests);
}

TEST_CASE("Each Kafka listener advertises its own address") {
  BrokerProcess broker(
      {.flags = {"--kafka-listen", "inner=localhost:0", "--kafka-advertise", "inner=baton.invalid:9093"}});
  const std::map<std::string, std::string> advertised{
      {broker.kafka_address(), broker.kafka_address()},
      {harness::ready_address(broker.log(), "kafka.inner").value(), "baton.invalid:9093"}};
  for (const auto& [listener, expected] : advertised) {
    RawClient client(listener);
    const auto node = client.call(kafka::MetadataRequest{}).brokers.at(0);
    CHECK(fmt::format("{}:{}", node.host, node.port) == expected);
    const auto described = client.call(kafka::DescribeClusterRequest{}).brokers.at(0);
    CHECK(fmt::format("{}:{}", described.host, described.port) == expected);
  }
}

TEST_CASE("A wildcard or taken Kafka address fails start-up and an empty one turns the door off") {
  const BrokerProcess running;
  const TempDir folder;
  const auto listening_on = [&](const std::string& address) {
    return Arguments{batond_path(),   "--data-dir", folder.path(),    "--grpc-listen", "127.0.0.1:0",
                     "--http-listen", "",           "--kafka-listen", address};
  };
  CHECK(contains(run_program(listening_on("0.0.0.0:0")).err, "--kafka-advertise"));
  CHECK(contains(run_program(listening_on(running.kafka_address())).err, "Address already in use"));

  Process without(listening_on(""));
  REQUIRE(without.wait_for_err(" data="));
  CHECK(!contains(without.err(), "kafka="));
  CHECK(without.stop().exit_code == 0);
}

TEST_CASE_METHOD(OrdersNode,
                 "An unknown version of ApiVersions is answered in version 0 on an open connection") {
  client.send_bytes(client.frame_body(ApiKey::kApiVersions, 99, "a body from the future"));
  const kafka::ApiVersionsResponse refusal = client.receive<ApiVersionsRequest>(0);
  CHECK(refusal.error_code == kUnsupportedVersion);
  CHECK(refusal.api_keys.at(0).api_key == 18);
  CHECK(refusal.api_keys.at(0).max_version == 5);

  for (const kafka::Version version : versions_from<ApiVersionsRequest>()) {
    CHECK(client.call(ApiVersionsRequest{"raw", "1"}, version).api_keys.size() == std::size(kafka::kApis));
  }
}

TEST_CASE_METHOD(OrdersNode, "A client that means another node or cluster is told to bootstrap again") {
  constexpr ErrorCode kRebootstrapRequired{129};
  const kafka::NullableString cluster = client.call(kafka::MetadataRequest{}).cluster_id;
  const auto answer = [&](const kafka::NullableString& cluster_id, std::int32_t node) {
    return client.call(ApiVersionsRequest{"raw", "1", cluster_id, node}, 5).error_code;
  };
  CHECK(answer(cluster, 1) == kNone);
  CHECK(answer(cluster, 2) == kRebootstrapRequired);
  CHECK(answer("another", 1) == kRebootstrapRequired);
  CHECK(answer(cluster, -1) == kInvalidRequest);
  CHECK(answer(std::nullopt, 1) == kInvalidRequest);
}

TEST_CASE_METHOD(OrdersNode, "Pipelined requests take effect and are answered in order") {
  // More than a connection may have unanswered.
  constexpr int kProduces = 3000;
  const auto acks_of = [](int i) { return std::array<std::int16_t, 3>{1, 0, -1}[i % 3]; };
  RawClient pipeline = connect();
  std::string requests;
  Values written;
  for (int i = 0; i < kProduces; ++i) {
    written.push_back(std::to_string(i));
    requests += pipeline.frame(producing(0, batch_of(written.back()), acks_of(i)));
  }
  requests += pipeline.frame(fetching(*this, {at(0, 0)}));
  REQUIRE(pipeline.send_bytes(requests));

  for (int i = 0; i < kProduces; ++i) {
    if (acks_of(i) == 0) continue;
    REQUIRE(outcome_of(pipeline.receive<ProduceRequest>()).base_offset == i);
    REQUIRE(pipeline.last_answered() == i);
  }
  CHECK(values_in(pipeline.receive<FetchRequest>().responses.at(0).partitions.at(0)) == written);
}

TEST_CASE_METHOD(OrdersNode, "A request behind a waiting fetch waits for it") {
  RawClient reader = connect();
  reader.send(waiting_fetch(*this));
  reader.send(producing(5, batch_of("behind")));
  CHECK(append(5, "ahead") == 0);
  CHECK(values_in(reader.receive<FetchRequest>().responses.at(0).partitions.at(0)) == Values{"ahead"});
  CHECK(outcome_of(reader.receive<ProduceRequest>()).base_offset == 1);
}

TEST_CASE_METHOD(OrdersNode, "A request may arrive a byte at a time") {
  for (const char byte : client.frame(producing(0, batch_of("slow")))) client.send_bytes({&byte, 1});
  CHECK(outcome_of(client.receive<ProduceRequest>()).error_code == kNone);
}

TEST_CASE_METHOD(OrdersNode, "What a client sent before it hung up is served without waiting for its fetch") {
  RawClient leaver = connect();
  leaver.send(waiting_fetch(*this));
  leaver.send(producing(0, batch_of("last words"), 0));
  leaver.stop_sending();
  CHECK(leaver.receive<FetchRequest>().responses.size() == 1);
  CHECK(!leaver.receive_frame());
  CHECK(eventually([&] { return end_of(0) == 1; }));
}

TEST_CASE_METHOD(OrdersNode, "A failed produce with acks=0 closes the connection after the earlier answers") {
  RawClient writer = connect();
  const std::string batch = batch_of("x");
  std::string requests = writer.frame(producing(0, batch));
  requests += writer.frame(producing(99, batch, 0));
  requests += writer.frame(ApiVersionsRequest{});
  requests += writer.frame(producing(0, batch));
  writer.send_bytes(requests);
  CHECK(outcome_of(writer.receive<ProduceRequest>()).base_offset == 0);
  CHECK(!writer.receive_frame());
  CHECK(contains(why_closed(writer), "no partition 99"));
  CHECK(append(0, "next") == 1);
}

TEST_CASE_METHOD(OrdersNode, "Bad input closes its own connection with a line that names the cause") {
  RawClient framer = connect();
  const std::vector<std::pair<std::string, std::string>> causes{
      {size_field((100 << 20) + 1), "104857601 bytes, but socket.request.max.bytes is 104857600"},
      {size_field(-5), "the negative size -5"},
      {size_field(0), "too short for a header"},
      {framer.frame_body(ApiKey{999}, 0, ""), "API key 999 is not supported"},
      {framer.frame_body(ApiKey::kFetch, 3, ""), "Fetch version 3 is not supported, only 4 to 18"},
      {framer.frame_body(ApiKey::kMetadata, 1, size_field(2'000'000'000)), "claims a length of 2000000000"},
      {framer.frame_body(ApiKey::kProduce, 7, "\xff\xff"), "Produce version 7"},
      {"\x16\x03\x01\x02\x20\x01", "speaks TLS"},
      {"GET / HTTP/1.1\r\n\r\n", "speaks HTTP,"},
      {"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", "perhaps gRPC"}};
  for (const auto& [bytes, cause] : causes) {
    CAPTURE(cause);
    RawClient offender = connect();
    offender.send_bytes(bytes);
    CHECK(!offender.receive_frame());
    CHECK(contains(why_closed(offender), cause));
    CHECK(is_served(client));
  }

  framer.send_bytes(size_field(100) + "short");
  framer.stop_sending();
  CHECK(why_closed(framer) == "the client left 9 bytes into a request");
}

TEST_CASE("A frame's claimed size takes no memory before its bytes arrive") {
  OrdersNode node;
  const std::int64_t before_kib = memory_figure(node.broker, "VmSize:");
  std::list<RawClient> claimants;
  for (int i = 0; i < 200; ++i) {
    claimants.push_back(node.connect());
    claimants.back().send_bytes(size_field(100 << 20) + std::string(5000, 'x'));
  }
  RawClient last = node.connect();
  CHECK(is_served(last));
  // The claims come to 20 GiB. Each thread's first allocation may reserve some address space.
  CHECK(memory_figure(node.broker, "VmSize:") - before_kib < (4 << 20));
}

TEST_CASE("A half-sent request times out") {
  OrdersNode node({.settings = {{"kafka.receive.timeout.ms", "200"}}});
  RawClient staller = node.connect();
  staller.send_bytes(size_field(100) + "half");
  CHECK(!staller.receive_frame());
  CHECK(contains(node.why_closed(staller), "unfinished for 200 ms (kafka.receive.timeout.ms)"));
  CHECK(is_served(node.client));
}

TEST_CASE("A client that never reads is held back and then times out") {
  OrdersNode node({.settings = {{"kafka.send.timeout.ms", "500"}}});
  // Few enough bytes to be copied into each response, not sent from the file.
  node.append(0, std::string(30'000, 'x'));
  const std::int64_t before_kib = memory_figure(node.broker, "VmHWM:");
  RawClient deaf = node.connect();
  ask_for_much(node, deaf, 50'000);
  CHECK(contains(node.why_closed(deaf), "has not read its responses for 500 ms (kafka.send.timeout.ms)"));
  await_close(deaf);
  CHECK(is_served(node.client));
  // It asked for 1.5 GB.
  CHECK(memory_figure(node.broker, "VmHWM:") - before_kib < (500 << 10));
}

TEST_CASE("An idle connection times out but one that awaits an answer does not") {
  const BrokerProcess broker({.settings = {{"connections.max.idle.ms", "5000"}}});
  RawClient waiter(broker.kafka_address());
  waiter.send(kafka::MetadataRequest{.topics = std::vector<kafka::MetadataRequestTopic>{{.name = "orders"}}});
  waiter.send(
      FetchRequest{.max_wait_ms = kEndlessWaitMs, .min_bytes = 1, .topics = {{"orders", {}, {at(0, 0)}}}},
      12);
  waiter.receive<kafka::MetadataRequest>();

  CHECK(!RawClient(broker.kafka_address()).receive_frame());
  CHECK(eventually([&] { return contains(broker.log(), "idle for 5000 ms (connections.max.idle.ms)"); }));
  RawClient(broker.kafka_address()).call(producing(0, batch_of("at last")));
  CHECK(values_in(waiter.receive<FetchRequest>(12).responses.at(0).partitions.at(0)) == Values{"at last"});
}

TEST_CASE("Clients that stall on the door's memory are closed while others are served") {
  OrdersNode node(
      {.settings = {{"queued.max.request.bytes", "1048576"}, {"kafka.receive.timeout.ms", "600000"}}});
  RawClient modest = node.connect();
  const std::string modest_request = modest.frame(ApiVersionsRequest{});
  modest.send_bytes(modest_request.substr(0, 6));
  RawClient hoarder = node.connect();
  hoarder.send_bytes(size_field(50 << 20) + std::string(3 << 20, 'x'));
  CHECK(node.append(0, "small") == 0);
  CHECK(node.append(0, std::string(1'000'000, 'x')) == 1);
  CHECK(contains(node.why_closed(hoarder), "queued.max.request.bytes is used up"));

  // It has stalled for longer, but on next to no memory.
  modest.send_bytes(modest_request.substr(6));
  CHECK(modest.receive<ApiVersionsRequest>().error_code == kNone);
}

TEST_CASE("A slow client is not taken for a stalled one when the door's memory runs out") {
  OrdersNode node({.settings = {{"queued.max.request.bytes", "1048576"}}});
  RawClient slow = node.connect();
  std::string padded;
  kafka::encode(fetching(node, {at(0, 0)}), FetchRequest::kApi.max_version, padded);
  padded.resize(600'000);
  const std::string frame = slow.frame_body(FetchRequest::kApi.key, FetchRequest::kApi.max_version, padded);
  std::size_t sent = 100;
  REQUIRE(slow.send_bytes(frame.substr(0, sent)));
  REQUIRE(is_served(node.client));

  RawClient hoarder = node.connect();
  hoarder.send_bytes(size_field(50 << 20) + std::string(12 << 20, 'x'));
  REQUIRE(eventually([&] {
    slow.send_bytes(frame.substr(sent++, 1));
    return contains(node.broker.process().err(), hoarder.own_address());
  }));
  REQUIRE(slow.send_bytes(frame.substr(sent)));
  CHECK(slow.receive<FetchRequest>().responses.size() == 1);
}

TEST_CASE("A large request that waits keeps no memory from the others") {
  OrdersNode node({.settings = {{"queued.max.request.bytes", "1048576"}}});
  FetchRequest waiting = fetching(node, {at(0, 0), at(0, 0)});
  waiting.max_wait_ms = kEndlessWaitMs;
  waiting.min_bytes = 1;
  std::string padded;
  kafka::encode(waiting, FetchRequest::kApi.max_version, padded);
  padded.resize(20 << 20);
  RawClient waiter = node.connect();
  REQUIRE(
      waiter.send_bytes(waiter.frame_body(FetchRequest::kApi.key, FetchRequest::kApi.max_version, padded)));

  CHECK(node.append(0, std::string(1'000'000, 'x')) == 0);
  CHECK(waiter.receive<FetchRequest>().responses.at(0).partitions.size() == 1);
}

TEST_CASE("A fetch whose partitions use up the door's memory neither waits nor reads much") {
  constexpr int kPartitions = 3000;
  OrdersNode node({.settings = {{"queued.max.request.bytes", "1048576"}, {"num.partitions", "3000"}}});
  std::vector<kafka::FetchPartition> all;
  for (int partition = 0; partition < kPartitions; ++partition) all.push_back(at(partition, 0));
  FetchRequest wide = fetching(node, all);
  wide.max_wait_ms = kEndlessWaitMs;
  CHECK(node.client.call(wide).responses.at(0).partitions.size() == kPartitions);

  for (int i = 0; i < 10; ++i) node.append(0, std::string(30'000, 'x'));
  const auto records_for = [&](const FetchRequest& request) {
    return values_in(node.connect().call(request).responses.at(0).partitions.at(0)).size();
  };
  CHECK(records_for(wide) == 2);
  // What an earlier run wrote is first read on a disk thread.
  node.broker.stop();
  node.broker.start();
  CHECK(records_for(wide) == 2);
  CHECK(records_for(fetching(node, {at(0, 0)})) == 10);
}

TEST_CASE("A wide fetch that waits is answered once others need its memory") {
  OrdersNode node({.settings = {{"queued.max.request.bytes", "1048576"},
                                {"num.partitions", "1500"},
                                {"kafka.receive.timeout.ms", "600000"}}});
  std::vector<kafka::FetchPartition> all;
  for (int partition = 0; partition < 1500; ++partition) all.push_back(at(partition, 0));
  FetchRequest wide = fetching(node, all);
  wide.max_wait_ms = kEndlessWaitMs;
  node.client.send(wide);

  RawClient hoarder = node.connect();
  // The last 256 KiB may stay in the socket, where they take none of the door's memory.
  hoarder.send_bytes(size_field(50 << 20) + std::string(1 << 20, 'x'));
  CHECK(node.client.receive<FetchRequest>().responses.at(0).partitions.size() == 1500);
}

TEST_CASE("Requests larger than the door's memory take turns") {
  OrdersNode node({.settings = {{"queued.max.request.bytes", "1048576"}, {"max.message.bytes", "9000000"}}});
  const std::string value(5'000'000, 'x');
  for (Offset offset = 0; offset < 3; ++offset) CHECK(node.append(0, value) == offset);
}

TEST_CASE("A large request is answered however its bytes arrive") {
  const bool has_tls = GENERATE(false, true);
  Authority authority;
  const BrokerProcess broker(has_tls ? authority.tls_node() : BrokerOptions{});
  std::array clients{RawClient(broker.kafka_address()), RawClient(broker.kafka_address())};
  auto& [client, bystander] = clients;
  for (RawClient& each : clients) {
    if (has_tls) each.start_tls();
  }
  for (const std::size_t last_bytes : {1, 20'000, 40'000, 60'000, 270'000, 400'000}) {
    CAPTURE(has_tls, last_bytes);
    kafka::MetadataRequest request{.allow_auto_topic_creation = false};
    request.topics.emplace(2500, kafka::MetadataRequestTopic{.name = std::string(200, 't')});
    const std::string frame = client.frame(request);
    REQUIRE(client.send_bytes(frame.substr(0, frame.size() - last_bytes)));
    // Meanwhile the broker takes the first part, and begins to wait for the rest.
    for (int turn = 0; turn < 20; ++turn) REQUIRE(is_served(bystander));
    REQUIRE(client.send_bytes(frame.substr(frame.size() - last_bytes)));
    CHECK(!client.receive<kafka::MetadataRequest>().topics.empty());
    CHECK(is_served(client));
  }
}

TEST_CASE("Connections wait while the process has no descriptors") {
  OrdersNode node;
  const pid_t pid = node.broker.process().pid();
  rlimit usual{};
  checked(prlimit(pid, RLIMIT_NOFILE, nullptr, &usual), "prlimit");
  const rlimit none{.rlim_cur = 0, .rlim_max = usual.rlim_max};
  checked(prlimit(pid, RLIMIT_NOFILE, &none, nullptr), "prlimit");

  RawClient late = node.connect();
  CHECK(node.broker.process().wait_for_err("cannot accept Kafka connections for now: Too many open files"));
  checked(prlimit(pid, RLIMIT_NOFILE, &usual, nullptr), "prlimit");
  CHECK(is_served(late));
  CHECK(is_served(node.client));
}

TEST_CASE("Connections cannot take the descriptors that the node's files need") {
  const TempDir folder;
  Process batond({"sh", "-c", R"(ulimit -n 400 && exec "$@")", "sh", batond_path(), "--data-dir",
                  folder.path(), "--grpc-listen", "127.0.0.1:0", "--kafka-listen", "127.0.0.1:0",
                  "--http-listen", "127.0.0.1:0"});
  REQUIRE(batond.wait_for_err(" data="));
  const std::string address = harness::ready_address(batond.err(), "kafka").value();
  std::list<RawClient> clients;
  while (is_served(clients.emplace_back(address))) continue;
  CHECK(batond.wait_for_err("one address's share of the limit on open files allows only 61 connections"));

  clients.pop_front();
  CHECK(eventually([&] { return is_served(clients.emplace_back(address)); }));
  CHECK(batond.stop().exit_code == 0);
}

TEST_CASE_METHOD(OrdersNode, "A stop signal ends batond cleanly whatever its Kafka clients are doing") {
  append(0, std::string(1'000'000, 'x'));
  RawClient waiter = connect();
  waiter.send(waiting_fetch(*this));
  RawClient staller = connect();
  staller.send_bytes(size_field(100));
  RawClient deaf = connect();
  ask_for_much(*this, deaf, 100);
  for (int i = 0; i < 500; ++i) client.send(producing(1, batch_of("in flight")));

  broker.stop();
  CHECK(!waiter.receive_frame());
}

}  // namespace
}  // namespace baton::test
