#include <fstream>
#include <set>
#include <string>
#include <vector>

#include "proto/kafka/headers.h"
#include "tests/fuzz/targets.h"
#include "tests/kafka_protocol/hex.h"
#include "tests/support/catch.h"

namespace baton::test {
namespace {

void replay(const std::string& corpus, decltype(fuzz_request) target) {
  std::ifstream lines("tests/fuzz/corpus/" + corpus);
  int line_number = 0;
  for (std::string line; std::getline(lines, line);) {
    INFO(corpus << " line " << ++line_number);
    const std::string bytes = from_hex(line);
    const std::vector<std::uint8_t> input(bytes.begin(), bytes.end());
    CHECK(target(input.data(), input.size()) == 0);
  }
  CHECK(line_number > 0);
}

TEST_CASE("the request corpus breaks no promise of the decoders") { replay("request.hex", fuzz_request); }

TEST_CASE("the request corpus has the latest version of every request") {
  std::set<std::pair<kafka::ApiKey, kafka::Version>> seeded;
  std::ifstream lines("tests/fuzz/corpus/request.hex");
  for (std::string line; std::getline(lines, line);) {
    if (const auto frame = kafka::decode_request_header(from_hex(line)))
      seeded.emplace(frame->header.api_key, frame->header.api_version);
  }
  for (const kafka::Api& api : kafka::kApis) {
    INFO(api.name);
    CHECK(seeded.contains({api.key, api.max_version}));
  }
}

TEST_CASE("the batch corpus breaks no promise of admission or the readers") {
  replay("batch.hex", fuzz_batch);
}

}  // namespace
}  // namespace baton::test
