#include <string>
#include <vector>

#include "proto/kafka/client_headers.h"
#include "tests/kafka_protocol/hex.h"
#include "tests/support/catch.h"
#include "tests/support/kafka/all_requests.h"

namespace baton::kafka {
namespace {

using test::code_of;
using test::from_hex;
using test::ok;

template <typename Message>
std::string encoded(const Message& message, Version version) {
  std::string bytes;
  encode(message, version, bytes);
  return bytes;
}

template <typename Message>
std::string refusal(const std::string& body, Version version) {
  const Result<Message> message = decode<Message>(body, version);
  REQUIRE(code_of(message) == ErrorCode::kInvalidRequest);
  return message.error().message;
}

FetchResponse fetch_response(const std::vector<FetchedRecords>& partitions) {
  FetchResponse response{.responses = {{.topic = "orders"}}, .node_endpoints = {{.host = "leader"}}};
  for (const FetchedRecords& records : partitions) {
    response.responses[0].partitions.push_back({.current_leader = {.leader_id = 2}, .records = records});
  }
  return response;
}

TEST_CASE("the list of requests matches the list of APIs") {
  std::vector<ApiKey> requests;
  AllRequests::for_each([&]<typename Request>() {
    CHECK(Request::Response::kApi.key == Request::kApi.key);
    requests.push_back(Request::kApi.key);
  });
  std::vector<ApiKey> apis;
  for (const Api& api : kApis) apis.push_back(api.key);
  CHECK(requests == apis);
}

TEST_CASE("produced records are borrowed from the request's bytes") {
  const Version version = GENERATE(Version{3}, Version{11});
  const std::string body =
      encoded(ProduceRequest{.topic_data = {{"orders", {{.records = "a batch"}}}}}, version);
  const ProduceRequest request = ok(decode<ProduceRequest>(body, version));
  const std::string_view records = request.topic_data.at(0).partition_data.at(0).records.value();
  CHECK(records == "a batch");
  CHECK(std::string_view(body).substr(body.find("a batch")).data() ==
        static_cast<const void*>(records.data()));
}

TEST_CASE("filling the gaps of a fetch response gives the bytes that it would have had whole") {
  const std::vector<std::string> external{std::string(300, 'x'), "tail"};
  const FetchResponse whole = fetch_response({{external[0]}, {}, {"inside"}, {"head" + external[1]}});
  const FetchResponse gapped = fetch_response({{"", 300}, {}, {"inside"}, {"head", 4}});

  for (Version version = FetchResponse::kApi.min_version; FetchResponse::kApi.supports(version); ++version) {
    std::string bytes = "header";
    const std::vector<Gap> gaps = encode(gapped, version, bytes);
    REQUIRE(gaps.size() == 2);
    CHECK(gaps[0].size_bytes == 300);
    CHECK(gaps[1].size_bytes == 4);
    bytes.insert(gaps[1].position, external[1]);
    bytes.insert(gaps[0].position, external[0]);
    CHECK(bytes == "header" + encoded(whole, version));
  }
}

TEST_CASE("fetched records are written as empty and never as null") {
  std::string body = encoded(fetch_response({{}}), 4);
  CHECK(body.ends_with(from_hex("00000000")));
  body.replace(body.size() - 4, 4, from_hex("ffffffff"));
  CHECK(ok(decode<FetchResponse>(body, 4)).responses.at(0).partitions.at(0).records.bytes.empty());
}

TEST_CASE("a field that a version lacks is left out and read as its default") {
  const FetchRequest request{.cluster_id = "c", .session_epoch = 5, .rack_id = "r"};
  CHECK(encoded(request, 6) == encoded(FetchRequest{}, 6));
  CHECK(ok(decode<FetchRequest>(encoded(request, 6), 6)).session_epoch == -1);
}

TEST_CASE("null is written as empty in versions that do not allow it") {
  const JoinGroupResponse response{.protocol_name = std::nullopt};
  CHECK(ok(decode<JoinGroupResponse>(encoded(response, 6), 6)).protocol_name == "");
  CHECK_FALSE(ok(decode<JoinGroupResponse>(encoded(response, 7), 7)).protocol_name.has_value());
  CHECK(encoded(MetadataRequest{.topics = std::nullopt}, 0) == from_hex("00000000"));
  CHECK(encoded(MetadataRequest{.topics = std::nullopt}, 1) == from_hex("ffffffff"));
}

TEST_CASE("overlong text is cut when written but bytes are not") {
  const Version version = GENERATE(Version{0}, Version{5});
  const std::string huge(100'000, 'x');
  const std::string body = encoded(SyncGroupRequest{.group_id = huge, .assignments = {{"m", huge}}}, version);
  const SyncGroupRequest request = ok(decode<SyncGroupRequest>(body, version));
  CHECK(request.group_id.size() == kMaxStringBytes);
  CHECK(request.assignments.at(0).assignment.size() == huge.size());
}

TEST_CASE("bytes after a message are ignored") {
  CHECK(ok(decode<DeleteGroupsRequest>(from_hex("00000001 0001 67 0000"), 0)).groups_names.at(0) == "g");
}

TEST_CASE("a version outside the range is refused") {
  CHECK(code_of(decode<FetchRequest>("", 3)) == ErrorCode::kUnsupportedVersion);
  CHECK(decode<FetchRequest>("", 19).error().message == "Fetch version 19 is not supported, only 4 to 18");
}

TEST_CASE("a malformed body is refused with its field and cause") {
  CHECK(refusal<MetadataRequest>(from_hex("7fffffff 0000"), 1) ==
        "Metadata version 1: topics claims a length of 2147483647 with only 2 bytes left");
  CHECK(refusal<MetadataRequest>(from_hex("ffffffff0f"), 9) ==
        "Metadata version 9: topics claims a length of 4294967294 with only 0 bytes left");
  CHECK(refusal<MetadataRequest>(from_hex("fffffffe"), 1) ==
        "Metadata version 1: topics has the negative length -2");
  CHECK(refusal<MetadataRequest>(from_hex("ffffffff"), 0) == "Metadata version 0: topics must not be null");
  CHECK(refusal<MetadataRequest>(from_hex("00000001 ffff"), 1) ==
        "Metadata version 1: name must not be null");
  CHECK(refusal<MetadataRequest>(from_hex("ffffffffff01"), 9) ==
        "Metadata version 9: topics is malformed or cut short");
  CHECK(refusal<HeartbeatRequest>(from_hex("0001 67 0000"), 0) ==
        "Heartbeat version 0: generation_id is malformed or cut short");
  CHECK(refusal<HeartbeatRequest>(from_hex("818002") + std::string(32'768, 'g'), 4) ==
        "Heartbeat version 4: group_id has 32768 bytes, over the limit of 32767 for text");
  CHECK(refusal<ListGroupsRequest>(from_hex("ffffffff0f 0700"), 3) ==
        "ListGroups version 3: a tagged field is malformed or cut short");
}

TEST_CASE("a tagged field cannot read past its own size") {
  std::string body = encoded(FetchRequest{.cluster_id = "abc"}, 12);
  REQUIRE(body.ends_with(from_hex("01 00 04 04 616263")));
  body[body.size() - 5] = 2;
  CHECK(refusal<FetchRequest>(body, 12) ==
        "Fetch version 12: cluster_id claims a length of 3 with only 1 bytes left");
}

TEST_CASE("a message that is cut short anywhere is refused") {
  const Version version = GENERATE(Version{4}, Version{16});
  const std::string body = encoded(fetch_response({{"one"}, {"two"}}), version);
  for (std::size_t size = 0; size < body.size(); ++size) {
    CHECK(code_of(decode<FetchResponse>(body.substr(0, size), version)) == ErrorCode::kInvalidRequest);
  }
}

TEST_CASE("the limit on items counts all of a request's arrays together") {
  const std::vector<std::int32_t> half((kMaxItemsPerMessage - 2) / 2);
  OffsetFetchRequest request;
  request.topics = {{"a", half}, {"b", half}};
  CHECK(ok(decode<OffsetFetchRequest>(encoded(request, 1), 1)).topics->at(1).partition_indexes.size() ==
        half.size());

  request.topics->at(1).partition_indexes.push_back(0);
  CHECK(refusal<OffsetFetchRequest>(encoded(request, 1), 1) ==
        "OffsetFetch version 1: partition_indexes takes the message past its limit of 1000000 items");
}

TEST_CASE("the header of an unknown API or version can still be read") {
  const std::string unknown_api = from_hex("03e7 0000 00000007 ffff");
  CHECK(find_api(ok(decode_request_header(unknown_api)).header.api_key) == nullptr);

  const std::string too_new = from_hex("0012 0063 00000007 0001 63 ff");
  const RequestHeader header = ok(decode_request_header(too_new)).header;
  CHECK(header.api_key == ApiKey::kApiVersions);
  CHECK(header.api_version == 99);
  CHECK(header.correlation_id == 7);
  CHECK(header.client_id == "c");
}

TEST_CASE("a malformed header is refused with its cause") {
  const auto cause = [](std::string_view hex) {
    const Result<RequestFrame> frame = decode_request_header(from_hex(hex));
    REQUIRE(code_of(frame) == ErrorCode::kInvalidRequest);
    return frame.error().message;
  };
  CHECK(cause("0003 0001 00") == "a request of 5 bytes is too short for a header");
  CHECK(cause("0003 0001 00000007 0005 63") == "the request header's client id is malformed or cut short");
  CHECK(cause("0003 0009 00000007 ffff 01 00 05") ==
        "the request header's tagged fields are malformed or cut short");
  CHECK(code_of(decode_response_header(from_hex("00000007"), MetadataRequest::kApi, 9)) ==
        ErrorCode::kInvalidRequest);
}

}  // namespace
}  // namespace baton::kafka
