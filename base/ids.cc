#include "base/ids.h"

#include <absl/strings/escaping.h>

#include <random>

#include "base/text.h"

namespace baton {
namespace {

constexpr std::size_t kUuidTextLength = 22;
constexpr std::size_t kMaxTopicNameLength = 249;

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
  std::string raw;
  if (text.size() != kUuidTextLength || !absl::WebSafeBase64Unescape({text.data(), text.size()}, &raw))
    return std::nullopt;
  return from_bytes(raw);
}

std::string Uuid::to_string() const { return absl::WebSafeBase64Escape({bytes.data(), bytes.size()}); }

Status check_topic_name(std::string_view name) {
  constexpr ErrorCode kInvalid = ErrorCode::kInvalidTopicException;
  if (name.empty()) return fail(kInvalid, "a topic name cannot be empty");
  if (name.size() > kMaxTopicNameLength) {
    return fail(kInvalid, "topic name {} has {} characters; the limit is {}", quote(name), name.size(),
                kMaxTopicNameLength);
  }
  if (name == "." || name == "..") return fail(kInvalid, "a topic cannot be named {}", quote(name));
  if (!is_ascii_word(name, "._-")) {
    return fail(kInvalid, "topic name {} may hold only ASCII letters, digits, '.', '_' and '-'", quote(name));
  }
  return {};
}

}  // namespace baton
