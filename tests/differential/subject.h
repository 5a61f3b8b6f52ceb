#pragma once

#include <fmt/format.h>

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "tests/support/kafka/all_requests.h"
#include "tests/support/kafka/raw_client.h"

namespace baton::test::differential {

// A sequence has this many topics, groups and producers, which calls name by number.
inline constexpr int kOfEachKind = 2;

// One of the two brokers that are compared, and what a client remembers of it. The ids that a broker makes up
// stay in here, so that the same call can be made on both.
class Subject : public RawClient {
 public:
  // A group has at most one member, since a second would have to wait for it.
  struct Member {
    std::string id;
    std::int32_t generation = 0;  // Or the member's epoch.
    bool is_classic = true;
  };

  struct Producer {
    ProducerId id = -1;
    std::int16_t epoch = 0;
    std::map<TopicPartition, std::int32_t> next_sequences{};
  };

  // `prefix` keeps the names of one sequence apart from all others on the broker.
  Subject(const std::string& address, std::string prefix);

  std::string topic(int number) const { return fmt::format("{}-topic-{}", prefix_, number); }
  std::string group(int number) const { return fmt::format("{}-group-{}", prefix_, number); }

  // Kafka answers a change to a topic before it takes effect. These wait until it has.
  void await_partitions(const std::string& name, std::int32_t count);
  void await_deletion(const std::string& name);
  void await_setting(const std::string& name, const std::string& setting, const std::string& value);

  kafka::ListOffsetsPartitionResponse list_offset(const TopicPartition& where, std::int64_t time,
                                                  kafka::Version version = 7);
  // The error, or the bounds and every record from `offset` on.
  std::string read(const TopicPartition& where, Offset offset, kafka::Version version = 12);
  // The error, or the commit in each partition that has one.
  std::string commits(int number, kafka::Version version = 7);

  std::array<Member, kOfEachKind> members;
  std::array<Producer, kOfEachKind> producers;

 private:
  const std::string prefix_;
};

// Something to ask both brokers. The answer holds what they should agree on.
struct Call {
  std::string description;
  std::function<std::string(Subject&)> make;
};

class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}

  // Both ends are included.
  int between(int least, int most) {
    return least + static_cast<int>(random_() % static_cast<unsigned>(most - least + 1));
  }
  bool one_in(int chances) { return between(1, chances) == 1; }
  int any_number() { return between(0, kOfEachKind - 1); }
  kafka::Version version(int least, int most) { return static_cast<kafka::Version>(between(least, most)); }

  template <typename T>
  T pick(const std::vector<T>& choices) {
    return choices.at(random_() % choices.size());
  }

 private:
  std::mt19937 random_;
};

inline std::string text_of(ErrorCode code) {
  return fmt::format("{}({})", error_name(code), std::to_underlying(code));
}

Call draw_topic_call(Dice& dice);
Call draw_record_call(Dice& dice);
Call draw_group_call(Dice& dice);
// Fills a topic of its own with records of many ages, has it cleaned, and answers with what is left.
Call draw_cleaning_call(Dice& dice);

}  // namespace baton::test::differential
