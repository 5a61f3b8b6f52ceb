#include <random>

#include "tests/support/cluster.h"
#include "tests/support/sdk/sdk_support.h"

namespace baton::test::sdk {
namespace {

using Places = std::vector<std::pair<PartitionIndex, Offset>>;

Places search_all(Admin& admin, const RecordSearch& search) {
  Places places;
  SearchPage page;
  do {
    page = admin.search(search, page.cursor);
    REQUIRE(std::ssize(page.records) <= search.limit);
    for (const FoundRecord& record : page.records) places.emplace_back(record.partition, record.offset);
  } while (page.cursor);
  CHECK(page.searched_offsets == page.total_offsets);
  return places;
}

// Random records in three partitions, in order of their timestamps, and the answers that a search must give.
class Haystack {
 public:
  static constexpr int kRecords = 900;
  static constexpr TimestampMs kFirstTime = 1'700'000'000'000;

  explicit Haystack(const std::vector<std::string>& brokers) {
    Admin({.brokers = brokers})
        .create_topic({.name = "orders", .partitions = 3, .configs = {{"retention.ms", "-1"}}});
    Producer producer({.brokers = brokers, .compression = Compression::kLz4});
    std::array<Offset, 3> ends{};
    for (int i = 0; i < kRecords; ++i) {
      FoundRecord record{.partition = roll(3), .timestamp = kFirstTime + i, .key = word(), .value = word()};
      record.offset = ends.at(record.partition)++;
      if (record.value) *record.value += std::string(roll(500), '.') + word().value_or("");
      record.headers.push_back({word().value_or("h"), word()});
      producer.send({"orders",
                     record.key,
                     record.value,
                     {{record.headers[0].name, record.headers[0].value}},
                     record.partition,
                     record.timestamp});
      if (roll(40) == 0) producer.flush();
      records_.push_back(std::move(record));
    }
    producer.flush();
  }

  RecordSearch any_search() {
    RecordSearch search{.topic = "orders",
                        .from = bound(),
                        .to = bound(),
                        .newest_first = roll(2) == 0,
                        .limit = 1 + roll(200)};
    if (roll(3) == 0) search.key = word();
    if (roll(3) == 0) search.contains = word().value_or("");
    if (roll(4) == 0) search.headers.push_back({word().value_or("h"), word()});
    if (roll(4) == 0) search.partitions = {roll(3), roll(3)};
    return search;
  }

  Places expected(const RecordSearch& search) const {
    Places places;
    for (const FoundRecord& record : records_) {
      const auto has = [&own = record.headers[0]](const SearchHeader& wanted) {
        return wanted.name == own.name && (!wanted.value || wanted.value == own.value);
      };
      if ((!search.key || search.key == record.key) && record.value.value_or("").contains(search.contains) &&
          std::ranges::all_of(search.headers, has) &&
          (search.partitions.empty() || std::ranges::count(search.partitions, record.partition) > 0) &&
          has_reached(record, search.from).value_or(true) && !has_reached(record, search.to).value_or(false))
        places.emplace_back(record.partition, record.offset);
    }
    if (search.newest_first) std::ranges::reverse(places);
    return places;
  }

 private:
  static std::optional<bool> has_reached(const FoundRecord& record, const SearchBound& bound) {
    if (bound.offsets.contains(record.partition)) return record.offset >= bound.offsets.at(record.partition);
    if (bound.offset) return record.offset >= *bound.offset;
    return bound.timestamp ? std::optional(record.timestamp >= *bound.timestamp) : std::nullopt;
  }

  int roll(int sides) { return static_cast<int>(random_() % static_cast<unsigned>(sides)); }

  std::optional<std::string> word() {
    const std::vector<std::optional<std::string>> words{std::nullopt, "", "a", "ab",
                                                        std::string("\0\xff", 2)};
    return words.at(roll(5));
  }

  SearchBound bound() {
    const int kind = roll(8);
    if (kind == 0) return {.offset = roll(kRecords / 2)};
    if (kind == 1) return {.timestamp = kFirstTime + roll(kRecords + 50)};
    return kind == 2 ? SearchBound{.offsets = {{roll(3), roll(kRecords / 2)}}} : SearchBound{};
  }

  std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed)
  std::vector<FoundRecord> records_;
};

TEST_CASE("A search of a cluster finds what a filter applied by hand does and in order") {
  TestCluster cluster;
  Haystack haystack(cluster.addresses());
  Admin admin({.brokers = cluster.addresses()});
  std::size_t found = 0;
  for (int round = 0; round < 100; ++round) {
    CAPTURE(round);
    const RecordSearch search = haystack.any_search();
    const Places places = search_all(admin, search);
    REQUIRE(places == haystack.expected(search));
    found += places.size();
  }
  CHECK(found > 10'000);

  RecordSearch search{.topic = "orders", .limit = 500};
  const SearchPage first = admin.search(search);
  cluster.node(1).kill();
  std::size_t count = first.records.size();
  for (SearchPage page = first; page.cursor; count += page.records.size())
    page = admin.search(search, page.cursor);
  CHECK(count == Haystack::kRecords);
}

TEST_CASE("A search keeps each partition's order whatever the timestamps are") {
  const BrokerProcess broker;
  Admin admin = admin_of(broker);
  admin.create_topic({.name = "orders", .partitions = 1, .configs = {{"retention.ms", "-1"}}});
  Producer producer({.brokers = {broker.address()}});
  for (const TimestampMs time : {5, 1, 9, 2}) producer.send({.topic = "orders", .timestamp = time}).get();
  CHECK(search_all(admin, {.topic = "orders", .limit = 1}) == Places{{0, 0}, {0, 1}, {0, 2}, {0, 3}});
  CHECK(search_all(admin, {.topic = "orders", .newest_first = true, .limit = 1}) ==
        Places{{0, 3}, {0, 2}, {0, 1}, {0, 0}});
  CHECK(search_all(admin, {.topic = "orders", .from = {.timestamp = 2}, .to = {.timestamp = 9}}) ==
        Places{{0, 0}, {0, 3}});
}

TEST_CASE("A search sees through views and transactions and says what holds records back") {
  const BrokerProcess broker;
  Admin admin = admin_of(broker);
  admin.create_topic({.name = "orders", .partitions = 1});
  admin.create_view("rare", {.source = "orders", .match = {"key=rare"}});
  Producer producer({.brokers = {broker.address()}, .transactional_id = "teller"});
  producer.init_transactions();
  const auto write = [&](const char* key, int count) {
    producer.begin_transaction();
    for (int i = 0; i < count; ++i)
      producer.send({.topic = "orders", .key = key, .value = std::string(200, 'v')});
    producer.flush();
  };
  write("rare", 1);
  producer.commit_transaction();
  write("rare", 1);
  producer.abort_transaction();
  write("common", 20'000);
  producer.commit_transaction();
  write("rare", 1);

  const bool newest_first = GENERATE(false, true);
  CHECK(search_all(admin, {.topic = "rare", .newest_first = newest_first}) == Places{{0, 0}});
  RecordSearch search{.topic = "orders", .key = "rare", .newest_first = newest_first};
  CHECK(search_all(admin, search) == Places{{0, 0}});
  CHECK(admin.search(search).notes ==
        std::vector<std::string>{
            "an open transaction holds back the records of orders/0 from offset 20005 on"});
  search.isolation = IsolationLevel::kReadUncommitted;
  CHECK(search_all(admin, search).size() == 3);
}

TEST_CASE("A search's cursor outlasts trimming but not its topic") {
  const BrokerProcess broker;
  Admin admin = admin_of(broker);
  admin.create_topic({.name = "orders", .partitions = 1});
  Producer producer({.brokers = {broker.address()}});
  for (int i = 0; i < 5; ++i) producer.send({.topic = "orders"}).get();
  const RecordSearch search{.topic = "orders", .limit = 1};
  const SearchPage first = admin.search(search);
  admin.delete_records({{{"orders", 0}, 3}});
  CHECK(admin.search(search, first.cursor).records.at(0).offset == 3);

  admin.delete_topic("orders");
  admin.create_topic({.name = "orders", .partitions = 1});
  CHECK(
      contains(refusal(ErrorCode::kInvalidRequest, [&] { admin.search(search, first.cursor); }), "deleted"));
}

}  // namespace
}  // namespace baton::test::sdk
