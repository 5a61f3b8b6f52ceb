#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "proto/kafka/codec.h"
#include "tests/kafka_protocol/hex.h"
#include "tests/kafka_protocol/message_text.h"

// Messages made by Kafka's own generated classes, through Oracle.java.
namespace baton::kafka {

inline constexpr const char* kCurrentKafka = "4.4.0";

struct Sample {
  ApiKey key;
  Version version;
  bool is_request;
  std::string shape;
  std::string frame;
  std::string frame_with_unknown_tags;
  std::string text;
};

bool has_java();

// Asks for a range of versions of a request and its response. Orders can be concatenated.
std::string order_for(ApiKey key, Version from, Version to);
std::vector<Sample> samples_from(const char* kafka_release, const std::string& order);

// Reads the header of `frame`, writes it again to `out`, and returns the body.
std::string_view copy_header(const Sample& sample, std::string_view frame, std::string& out);

// Empty if Message reads both of the sample's frames as Kafka does, and writes the plain one.
template <typename Message>
std::string disagreement(const Sample& sample) {
  for (const std::string& frame : {sample.frame, sample.frame_with_unknown_tags}) {
    std::string written;
    const Result<Message> message = decode<Message>(copy_header(sample, frame, written), sample.version);
    if (!message) return message.error().message;
    const std::string text = test::MessageText(sample.version).of(*message);
    if (text != sample.text) return fmt::format("read {}\nKafka {}", text, sample.text);
    encode(*message, sample.version, written);
    if (written != sample.frame)
      return fmt::format("wrote {}\nKafka {}", test::to_hex(written), test::to_hex(sample.frame));
  }
  return "";
}

}  // namespace baton::kafka
