// What real Kafka files hold besides the names in an options struct's table.
#include <baton/admin.h>
#include <baton/consumer_options.h>
#include <baton/producer.h>

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.h"
#include "client/properties.h"

namespace baton::client {
namespace {

// Properties of Kafka's clients that no options struct has. Lists are separated by commas.
struct KafkaProperty {
  // One that ends in a dot stands for every name that it begins.
  std::string_view names;
  // The values that describe what Baton does, if any. An empty list accepts the empty value.
  std::optional<std::string_view> accepted{};
  std::string_view advice;
  bool consumers_only = false;
};

constexpr std::string_view kBytesAdvice =
    "keys and values are bytes; remove it, and convert them in the application";

constexpr std::array<KafkaProperty, 20> kKafkaProperties{{
    {.names = "key.serializer, value.serializer",
     .accepted = "org.apache.kafka.common.serialization.StringSerializer,"
                 "org.apache.kafka.common.serialization.ByteArraySerializer,"
                 "org.apache.kafka.common.serialization.ByteBufferSerializer,"
                 "org.apache.kafka.common.serialization.BytesSerializer",
     .advice = kBytesAdvice},
    {.names = "key.deserializer, value.deserializer",
     .accepted = "org.apache.kafka.common.serialization.StringDeserializer,"
                 "org.apache.kafka.common.serialization.ByteArrayDeserializer,"
                 "org.apache.kafka.common.serialization.ByteBufferDeserializer,"
                 "org.apache.kafka.common.serialization.BytesDeserializer",
     .advice = kBytesAdvice},
    {.names = "schema.registry., basic.auth., specific.avro.reader", .advice = kBytesAdvice},
    // The SDK sends whichever it has of a password and a token, always over TLS.
    {.names = "sasl.mechanism, sasl.mechanisms",
     .accepted = "SCRAM-SHA-256, SCRAM-SHA-512, PLAIN, OAUTHBEARER",
     .advice = "Baton takes passwords and tokens; set SCRAM-SHA-256 or OAUTHBEARER"},
    {.names = "ssl.endpoint.identification.algorithm",
     .accepted = "https",
     .advice = "a broker's name is always checked; remove it"},
    {.names = "ssl., sasl.",
     .advice = "give PEM files in ssl.ca.location, ssl.certificate.location and ssl.key.location, and a user "
               "in sasl.username and sasl.password"},
    {.names = "allow.auto.create.topics",
     .accepted = "false",
     .advice = "consumers wait for a topic and never create it; remove it, or set false",
     .consumers_only = true},
    {.names = "exclude.internal.topics",
     .accepted = "true",
     .advice = "patterns skip internal topics; remove it, and subscribe to them by name",
     .consumers_only = true},
    {.names = "retries",
     .accepted = "2147483647",
     .advice = "time limits retries; set delivery.timeout.ms or default.api.timeout.ms instead"},
    {.names = "retry.backoff., reconnect.backoff.", .advice = "the SDK chooses its own back-off; remove it"},
    {.names = "partitioner.class",
     .accepted = "org.apache.kafka.clients.producer.internals.DefaultPartitioner",
     .advice = "keys are placed as by Kafka's default; remove it, and set a record's partition to choose"},
    {.names = "partitioner.ignore.keys",
     .accepted = "false",
     .advice = "a key always decides the partition; remove it, and set a record's partition to choose"},
    {.names = "interceptor.classes, metric.reporters",
     .accepted = "",
     .advice = "the SDK loads no Java classes; remove it"},
    {.names = "enable.metrics.push, auto.include.jmx.reporter",
     .accepted = "false",
     .advice = "the SDK sends its counters nowhere; remove it"},
    {.names = "metrics.", .advice = "the SDK keeps plain counters, with nothing to tune; remove it"},
    {.names = "client.rack", .accepted = "", .advice = "only a Consumer reads from followers; remove it"},
    {.names = "client.dns.lookup",
     .accepted = "use_all_dns_ips",
     .advice = "every address of a host is tried; remove it"},
    {.names = "send.buffer.bytes, receive.buffer.bytes",
     .accepted = "-1",
     .advice = "the system sizes socket buffers; remove it"},
    {.names = "connections.max.idle.ms, socket.", .advice = "the SDK manages its connections; remove it"},
    {.names = "zookeeper., metadata.broker.list", .advice = "name the brokers in bootstrap.servers instead"},
}};

bool covers(const KafkaProperty& property, std::string_view name) {
  return std::ranges::any_of(split_list(property.names), [name](std::string_view listed) {
    return listed.ends_with('.') ? name.starts_with(listed) : name == listed;
  });
}

bool accepts(const KafkaProperty& property, std::string_view value) {
  if (!property.accepted) return false;
  if (property.accepted->empty()) return value.empty();
  return std::ranges::any_of(split_list(*property.accepted), [value](std::string_view listed) {
    return equals_ignoring_case(listed, value);
  });
}

template <typename Options>
bool is_property_of(std::string_view name) {
  Options options;
  return properties_of(options).has(name);
}

Status misplaced(std::string_view name, std::string_view owners) {
  return fail(ErrorCode::kInvalidConfig, "{} is a property of {}, not of this client; remove it here",
              quote(name), owners);
}

// Kafka's names count too: the nearest to "key.deserialiser" is not in any table.
std::string property_hint(const PropertyTable& table, std::string_view name) {
  std::vector<std::string_view> names = table.names();
  for (const KafkaProperty& property : kKafkaProperties) {
    if (property.accepted) std::ranges::copy(split_list(property.names), std::back_inserter(names));
  }
  return nearest_hint(name, names);
}

}  // namespace

Status check_other_property(const PropertyTable& table, std::string_view name, std::string_view value) {
  for (const KafkaProperty& property : kKafkaProperties) {
    if (!covers(property, name)) continue;
    if (property.consumers_only && !table.has("group.id")) return misplaced(name, "consumers");
    if (accepts(property, value)) return {};
    return fail(ErrorCode::kInvalidConfig, "{} is not supported{}: {}", quote(name),
                property.accepted ? " with this value" : "", property.advice);
  }
  if (is_property_of<ConsumerOptions>(name)) return misplaced(name, "consumers");
  if (is_property_of<ProducerOptions>(name)) return misplaced(name, "producers");
  if (is_property_of<AdminOptions>(name)) return misplaced(name, "admin clients");
  return fail(ErrorCode::kInvalidConfig, "unknown property {}{}", quote(name), property_hint(table, name));
}

}  // namespace baton::client
