#include "tests/kafka_protocol/samples.h"

#include <chrono>
#include <utility>

#include "base/text.h"
#include "proto/kafka/client_headers.h"
#include "proto/kafka/headers.h"
#include "tests/support/catch.h"
#include "tests/support/process.h"
#include "tests/support/programs.h"

namespace baton::kafka {

using test::ok;

// What Oracle.java puts in every header.
constexpr std::int32_t kCorrelationId = 0x01020304;

bool has_java() { return test::is_installed("javac") && test::is_installed("mvn"); }

std::string order_for(ApiKey key, Version from, Version to) {
  std::string lines;
  for (int version = from; version <= to; ++version)
    lines += fmt::format("{} {}\n", std::to_underlying(key), version);
  return lines;
}

std::vector<Sample> samples_from(const char* kafka_release, const std::string& order) {
  const test::Process oracle({"tests/kafka_protocol/oracle", kafka_release}, {.input = order});
  const test::Outcome outcome = oracle.wait(std::chrono::minutes(4));
  INFO(outcome.err);
  REQUIRE(outcome.exit_code == 0);

  std::vector<Sample> samples;
  for (const std::string_view line : split_list(outcome.out, '\n')) {
    const std::vector<std::string_view> columns = split_list(line, '\t');
    samples.push_back({.key = static_cast<ApiKey>(parse_integer(columns.at(0)).value()),
                       .version = static_cast<Version>(parse_integer(columns.at(1)).value()),
                       .is_request = columns.at(2) == "request",
                       .shape = std::string(columns.at(3)),
                       .frame = test::from_hex(columns.at(4)),
                       .frame_with_unknown_tags = test::from_hex(columns.at(5)),
                       .text = std::string(columns.at(6))});
  }
  return samples;
}

std::string_view copy_header(const Sample& sample, std::string_view frame, std::string& out) {
  if (sample.is_request) {
    const RequestFrame request = ok(decode_request_header(frame));
    REQUIRE(request.header.api_key == sample.key);
    REQUIRE(request.header.api_version == sample.version);
    REQUIRE(request.header.correlation_id == kCorrelationId);
    encode_request_header(request.header, out);
    return request.body;
  }
  const ResponseFrame response = ok(decode_response_header(frame, *find_api(sample.key), sample.version));
  REQUIRE(response.correlation_id == kCorrelationId);
  encode_response_header(response.correlation_id, *find_api(sample.key), sample.version, out);
  return response.body;
}

}  // namespace baton::kafka
