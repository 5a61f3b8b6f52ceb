#include "client/properties.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/host_port.h"
#include "base/text.h"
#include "client/errors.h"
#include "client/net/transport.h"

namespace baton::client {
namespace {

Status check_text(std::string_view text) {
  if (!is_utf8(text)) return fail(ErrorCode::kInvalidConfig, "{} is not UTF-8", quote(text));
  return {};
}

Status check_range(std::int64_t value, std::int64_t least, std::int64_t most) {
  if (value < least || value > most)
    return fail(ErrorCode::kInvalidConfig, "{} is not between {} and {}", value, least, most);
  return {};
}

Status check_brokers(const std::vector<std::string>& brokers) {
  if (brokers.empty()) return fail(ErrorCode::kInvalidConfig, "it needs at least one HOST:PORT");
  for (const std::string_view address : brokers) {
    if (parse_host_port(address).value_or(HostPort()).port == 0) {
      return fail(ErrorCode::kInvalidConfig, "{} is not HOST:PORT", quote(address));
    }
  }
  return {};
}

// For a string, optional or not.
auto text_parser(auto& member) {
  return [&member](std::string_view text) -> Status {
    BATON_TRY(check_text(text));
    member = text;
    return {};
  };
}

void raise_if_bad(std::string_view name, const Status& status) {
  if (!status) raise(ErrorCode::kInvalidConfig, "bad value for {}: {}", name, status.error().message);
}

}  // namespace

Status parse_jaas(std::string_view text, SecurityOptions& security) {
  if (text.contains("OAuthBearerLoginModule") && !text.contains('=')) return {};
  for (const auto& [name, member] :
       {std::pair{"username", &security.user}, {"password", &security.password}}) {
    const RE2 option(fmt::format(R"re(\s{}\s*=\s*(?:"([^"\\]*)"|'([^'\\]*)'))re", name));
    std::string in_double_quotes;
    std::string in_single_quotes;
    if (!RE2::PartialMatch(text, option, &in_double_quotes, &in_single_quotes)) {
      return fail(ErrorCode::kInvalidConfig,
                  "it has no {} in quotes and without escapes; set sasl.{} instead", name, name);
    }
    *member = in_double_quotes + in_single_quotes;
  }
  return {};
}

void PropertyTable::add(std::string_view name, std::string& member) {
  add_custom(name, text_parser(member), [&member] { return check_text(member); });
}

void PropertyTable::add(std::string_view name, std::optional<std::string>& member) {
  add_custom(name, text_parser(member), [&member] { return check_text(member.value_or("")); });
}

void PropertyTable::add(std::string_view name, Millis& member, Millis least, Millis most) {
  add_number(name, member.count(), least.count(), most.count(),
             [&member](std::int64_t value) { member = Millis(value); });
}

void PropertyTable::add(std::string_view name, std::optional<Millis>& member) {
  add_number(name, member.value_or(Millis(0)).count(), 0, kMaxDuration.count(),
             [&member](std::int64_t value) { member = Millis(value); });
}

void PropertyTable::add_custom(std::string_view name, std::function<Status(std::string_view)> parse,
                               std::function<Status()> check) {
  properties_.push_back({name, std::move(parse), std::move(check)});
}

void PropertyTable::add_brokers(std::vector<std::string>& member) {
  const auto parse = [&member](std::string_view text) -> Status {
    const std::vector<std::string_view> listed = split_list(text);
    std::vector<std::string> brokers(listed.begin(), listed.end());
    BATON_TRY(check_brokers(brokers));
    member = std::move(brokers);
    return {};
  };
  add_custom("bootstrap.servers", parse, [&member] { return check_brokers(member); });
}

void PropertyTable::add_security(SecurityOptions& member) {
  add_choice("security.protocol", member.tls, {{"PLAINTEXT", false}, {"SSL", true}, {"SASL_SSL", true}});
  add("ssl.ca.location", member.ca_file);
  add("ssl.certificate.location", member.certificate_file);
  add("ssl.key.location", member.key_file);
  add("sasl.username", member.user);
  add_custom("sasl.jaas.config", [&member](std::string_view text) { return parse_jaas(text, member); });
  add_custom("sasl.oauthbearer.token.endpoint.url", [&member](std::string_view text) -> Status {
    if (RE2::FullMatch(text, "file:(?://)?(.+)", &member.token_file)) return {};
    return fail(ErrorCode::kInvalidConfig,
                "the SDK asks no server for tokens; give file:PATH, or set security.token");
  });
  // Not as text, whose errors would quote it. The check is for all of these together, and throws by itself.
  const auto set_password = [&member](std::string_view text) {
    member.password = text;
    return Status();
  };
  add_custom("sasl.password", set_password, [&member] {
    Identity::of(member, "");
    return Status();
  });
}

void PropertyTable::add_words(std::string_view name, std::vector<std::string_view> words,
                              std::function<void(std::size_t)> choose) {
  add_custom(name, [words = std::move(words), choose = std::move(choose)](std::string_view text) -> Status {
    for (std::size_t index = 0; index < words.size(); ++index) {
      if (equals_ignoring_case(text, words[index])) {
        choose(index);
        return {};
      }
    }
    return fail(ErrorCode::kInvalidConfig, "{} is not one of {}{}", quote(text), fmt::join(words, ", "),
                nearest_hint(text, words));
  });
}

void PropertyTable::add_number(std::string_view name, std::int64_t present, std::int64_t least,
                               std::int64_t most, std::function<void(std::int64_t)> assign) {
  const auto parse = [least, most, assign = std::move(assign)](std::string_view text) -> Status {
    const auto value = parse_integer(text);
    if (!value)
      return fail(ErrorCode::kInvalidConfig, "{} is not a whole number between {} and {}", quote(text), least,
                  most);
    BATON_TRY(check_range(*value, least, most));
    assign(*value);
    return {};
  };
  add_custom(name, parse, [=] { return check_range(present, least, most); });
}

void PropertyTable::set(std::string_view name, std::string_view value) const {
  name = trim(name);
  const auto found = std::ranges::find(properties_, name, &Property::name);
  if (found != properties_.end()) return raise_if_bad(name, found->parse(trim(value)));
  value_or_raise(check_other_property(*this, name, trim(value)));
}

bool PropertyTable::has(std::string_view name) const {
  return std::ranges::find(properties_, name, &Property::name) != properties_.end();
}

std::vector<std::string_view> PropertyTable::names() const {
  std::vector<std::string_view> all;
  for (const Property& property : properties_) all.push_back(property.name);
  return all;
}

void PropertyTable::check() const {
  for (const Property& property : properties_) {
    if (property.check) raise_if_bad(property.name, property.check());
  }
}

}  // namespace baton::client
