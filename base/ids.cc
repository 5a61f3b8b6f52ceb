#include "base/ids.h"

#include <algorithm>
#include <random>

#include "base/text.h"

namespace baton {
namespace {

constexpr std::string_view kBase64Url = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
constexpr std::size_t kUuidTextLength = 22;
constexpr std::size_t kMaxTopicNameLength = 249;

bool is_topic_character(char c) { return c == '.' || kBase64Url.contains(c); }

}  // namespace

Uuid Uuid::random() {
  thread_local std::random_device source;
  Uuid id;
  // A leading '-' would read as a flag on a command line.
  while (id.is_nil() || id.to_string().starts_with('-')) {
    std::ranges::generate(id.bytes, [] { return static_cast<char>(source()); });
  }
  return id;
}

std::optional<Uuid> Uuid::from_bytes(std::string_view raw) {
  Uuid id;
  if (raw.size() != id.bytes.size()) return std::nullopt;
  std::ranges::copy(raw, id.bytes.begin());
  return id;
}

std::optional<Uuid> Uuid::parse(std::string_view text) {
  if (text.size() != kUuidTextLength) return std::nullopt;
  std::string raw;
  std::uint32_t pending = 0;
  int pending_bits = 0;
  for (const char c : text) {
    const std::size_t digit = kBase64Url.find(c);
    if (digit == std::string_view::npos) return std::nullopt;
    pending = (pending << 6) | static_cast<std::uint32_t>(digit);
    pending_bits += 6;
    if (pending_bits >= 8) {
      pending_bits -= 8;
      raw += static_cast<char>(pending >> pending_bits);
    }
  }
  return from_bytes(raw);
}

std::string Uuid::to_string() const {
  std::string text;
  std::uint32_t pending = 0;
  int pending_bits = 0;
  for (const char byte : bytes) {
    pending = (pending << 8) | static_cast<unsigned char>(byte);
    pending_bits += 8;
    while (pending_bits >= 6) {
      pending_bits -= 6;
      text += kBase64Url[(pending >> pending_bits) & 63];
    }
  }
  text += kBase64Url[(pending << (6 - pending_bits)) & 63];
  return text;
}

Status check_topic_name(std::string_view name) {
  constexpr ErrorCode kInvalid = ErrorCode::kInvalidTopicException;
  if (name.empty()) return fail(kInvalid, "a topic name cannot be empty");
  if (name.size() > kMaxTopicNameLength) {
    return fail(kInvalid, "topic name {} has {} characters; the limit is {}", quote(name), name.size(),
                kMaxTopicNameLength);
  }
  if (name == "." || name == "..") return fail(kInvalid, "a topic cannot be named {}", quote(name));
  if (!std::ranges::all_of(name, is_topic_character)) {
    return fail(kInvalid, "topic name {} may hold only ASCII letters, digits, '.', '_' and '-'", quote(name));
  }
  return {};
}

}  // namespace baton
