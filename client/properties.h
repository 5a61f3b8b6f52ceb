#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/result.h"

namespace baton {
struct AdminOptions;
struct ConsumerOptions;
struct ProducerOptions;
struct QueueConsumerOptions;
struct SecurityOptions;
}  // namespace baton

namespace baton::client {

// The longest duration that an option may hold, about 24 days: it fits the API's 32-bit fields.
inline constexpr Millis kMaxDuration{INT32_MAX};

// Ties Kafka's property names to the members of one options struct, which must outlive the table.
//
//   PropertyTable properties_of(ConsumerOptions& options) {
//     PropertyTable table = PropertyTable::common(options);
//     table.add("session.timeout.ms", options.session_timeout, Millis(1));
//     return table;
//   }
//
// Options::set() is then properties_of(*this).set(name, value), and a client's constructor calls check().
class PropertyTable {
 public:
  // bootstrap.servers, client.id, request.timeout.ms, and those of SecurityOptions.
  template <typename Options>
  static PropertyTable common(Options& options) {
    PropertyTable table;
    table.add_brokers(options.brokers);
    table.add("client.id", options.client_id);
    table.add("request.timeout.ms", options.request_timeout, Millis(1));
    table.add_security(options.security);
    return table;
  }

  // Text must be UTF-8.
  void add(std::string_view name, std::string& member);
  void add(std::string_view name, std::optional<std::string>& member);

  void add(std::string_view name, bool& member) {
    add_choice(name, member, {{"true", true}, {"false", false}});
  }
  void add(std::string_view name, Millis& member, Millis least = Millis(0), Millis most = kMaxDuration);
  void add(std::string_view name, std::optional<Millis>& member);
  template <std::integral T>
  void add(std::string_view name, T& member, std::int64_t least, std::int64_t most = INT32_MAX) {
    add_number(name, static_cast<std::int64_t>(member), least, most,
               [&member](std::int64_t value) { member = static_cast<T>(value); });
  }

  // One of a few words, in any case.
  template <typename T>
  void add_choice(std::string_view name, T& member,
                  std::initializer_list<std::pair<std::string_view, std::type_identity_t<T>>> choices) {
    std::vector<std::string_view> words;
    std::vector<T> values;
    for (const auto& [word, value] : choices) {
      words.push_back(word);
      values.push_back(value);
    }
    add_words(name, std::move(words), [&member, values](std::size_t index) { member = values[index]; });
  }

  // Anything else. A failure's message says what is wrong with the value; the table adds the name.
  void add_custom(std::string_view name, std::function<Status(std::string_view)> parse,
                  std::function<Status()> check = {});

  // Both throw kInvalidConfig. check() holds members that were assigned directly to the same rules.
  void set(std::string_view name, std::string_view value) const;
  void check() const;

  bool has(std::string_view name) const;
  std::vector<std::string_view> names() const;

 private:
  struct Property {
    std::string_view name;
    std::function<Status(std::string_view)> parse;
    std::function<Status()> check;
  };

  void add_brokers(std::vector<std::string>& member);
  void add_security(SecurityOptions& member);
  void add_words(std::string_view name, std::vector<std::string_view> words,
                 std::function<void(std::size_t)> choose);
  void add_number(std::string_view name, std::int64_t present, std::int64_t least, std::int64_t most,
                  std::function<void(std::int64_t)> assign);

  std::vector<Property> properties_;
};

PropertyTable properties_of(AdminOptions& options);
PropertyTable properties_of(ConsumerOptions& options);
PropertyTable properties_of(ProducerOptions& options);
PropertyTable properties_of(QueueConsumerOptions& options);

// `options`, with what was left open decided: enable_auto_commit and group_protocol, or enable_idempotence
// and transaction_timeout. Both throw kInvalidConfig for a bad value or a contradiction.
ConsumerOptions checked(ConsumerOptions options);
ProducerOptions checked(ProducerOptions options);

// Succeeds if a property that `table` lacks asks for what Baton does anyway. Otherwise the failure says what
// to do, without showing the value, which may be a password.
Status check_other_property(const PropertyTable& table, std::string_view name, std::string_view value);

// Takes the user and the password from a text such as:
//   org.apache.kafka.common.security.scram.ScramLoginModule required username="ann" password="secret";
Status parse_jaas(std::string_view text, SecurityOptions& security);

}  // namespace baton::client
