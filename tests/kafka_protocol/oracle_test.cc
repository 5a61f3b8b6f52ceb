#include <algorithm>
#include <iterator>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tests/kafka_protocol/samples.h"
#include "tests/support/catch.h"
#include "tests/support/kafka/all_requests.h"
#include "tests/support/skip.h"

namespace baton::kafka {
namespace {

// Kafka 4 has no schemas for Produce before version 3.
constexpr const char* kOldKafka = "3.9.1";
constexpr Version kFirstCurrentProduce = 3;

template <typename Request>
void check_every_version(const std::vector<Sample>& samples) {
  const Api& api = Request::kApi;
  std::set<std::pair<Version, bool>> seen;
  for (const Sample& sample : samples) {
    if (sample.key != api.key) continue;
    INFO(api.name << (sample.is_request ? " request " : " response ") << sample.version << " "
                  << sample.shape);
    const auto compare = sample.is_request ? disagreement<Request> : disagreement<typename Request::Response>;
    REQUIRE(compare(sample) == "");
    seen.emplace(sample.version, sample.is_request);
  }
  CHECK(std::ssize(seen) == 2 * (api.max_version - api.min_version + 1));
}

TEST_CASE("every version of every message agrees with the Java client") {
  SKIP_UNLESS(has_java(), "a JDK and Maven");
  std::string order;
  for (const Api& api : kApis) {
    order += order_for(api.key, api.key == ApiKey::kProduce ? kFirstCurrentProduce : api.min_version,
                       api.max_version);
  }
  std::vector<Sample> samples = samples_from(kCurrentKafka, order);
  std::ranges::move(samples_from(kOldKafka, order_for(ApiKey::kProduce, 0, kFirstCurrentProduce - 1)),
                    std::back_inserter(samples));

  AllRequests::for_each([&]<typename Request>() { check_every_version<Request>(samples); });
}

}  // namespace
}  // namespace baton::kafka
