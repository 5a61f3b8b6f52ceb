#pragma once

#include <baton/mirror.h>

#include <filesystem>
#include <functional>
#include <string_view>

// Reads any options struct from Kafka-style properties:
//
//   auto options = baton::load_properties<baton::ConsumerOptions>("consumer.properties");
//   options.log = my_log;
//   baton::Consumer consumer(options);
//
// The syntax is that of java.util.Properties. Text is UTF-8, or UTF-16 with a byte-order mark, and spaces
// around a value do not count. If a name comes twice, the later value holds.
//
// Nothing is ignored. A Kafka property with no counterpart here is accepted if it asks for what Baton does
// anyway, as security.protocol=PLAINTEXT does; otherwise the error says what to do.
namespace baton {

// Takes one property, or refuses it by throwing baton::Error.
using PropertyHandler = std::function<void(std::string_view name, std::string_view value)>;

// Both pass each property to `handler` in order, and throw kInvalidConfig at the first problem, with the file
// and the line. Call them directly for a file that also holds the application's own properties.
void for_each_property_in_file(const std::filesystem::path& file, const PropertyHandler& handler);
void for_each_property_in_text(std::string_view text, const PropertyHandler& handler);

// Returns `options` with the properties in `file` set on top.
template <typename Options>
[[nodiscard]] Options load_properties(const std::filesystem::path& file, Options options = {}) {
  for_each_property_in_file(file, [&options](auto name, auto value) { options.set(name, value); });
  return options;
}

// Returns `options` with the properties in `text` set on top.
template <typename Options>
[[nodiscard]] Options parse_properties(std::string_view text, Options options = {}) {
  for_each_property_in_text(text, [&options](auto name, auto value) { options.set(name, value); });
  return options;
}

// Reads how to reach a cluster from the properties of a Java or a librdkafka client, and the files that they
// name. Unlike the above, it passes over every property that is not about the address, TLS or SASL. Throws
// kInvalidConfig, and never quotes a secret.
[[nodiscard]] MirrorSource load_mirror_source(const std::filesystem::path& file);

}  // namespace baton
