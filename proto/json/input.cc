#include "proto/json/input.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "base/base64.h"
#include "base/text.h"

namespace baton::json {
namespace {

template <typename... Args>
std::unexpected<Failure> refuse(fmt::format_string<Args...> format, Args&&... args) {
  return fail(ErrorCode::kInvalidRequest, format, std::forward<Args>(args)...);
}

// Finds what is wrong with a text before anything is built of it.
class Inspector final : public nlohmann::json_sax<Input> {
 public:
  bool null() override { return count(); }
  bool boolean(bool /*value*/) override { return count(); }
  bool number_integer(number_integer_t /*value*/) override { return count(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return count(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return count(); }
  bool string(string_t& /*value*/) override { return count(); }
  bool binary(binary_t& /*value*/) override { return count(); }
  bool start_object(std::size_t /*size*/) override { return enter(); }
  bool start_array(std::size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool key(string_t& name) override {
    return names_.back().insert(name).second || stop(refuse("an object has {} twice", quote(name)));
  }

  // The library's message is as in "[its id] parse error at ...: cause; last read: 'any length'".
  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const Input::exception& error) override {
    std::string_view cause = error.what();
    cause = cause.substr(0, std::min(cause.find("; last read"), cause.find(" parsing '")));
    for (const std::string_view separator : {"] ", " - "}) {
      if (cause.contains(separator)) cause.remove_prefix(cause.find(separator) + separator.size());
    }
    return stop(refuse("the JSON is malformed at byte {}: {}", position, printable(cause)));
  }

  const Status& verdict() const { return verdict_; }

 private:
  bool count() { return ++values_ <= kMaxValues || stop(refuse("the JSON has over {} values", kMaxValues)); }

  bool enter() {
    names_.emplace_back();
    return names_.size() <= kMaxDepth ? count() : stop(refuse("the JSON is nested over {} deep", kMaxDepth));
  }

  bool leave() {
    names_.pop_back();
    return true;
  }

  bool stop(Status failure) {
    verdict_ = std::move(failure);
    return false;
  }

  std::vector<std::set<std::string>> names_;  // For each open object or array.
  std::size_t values_ = 0;
  Status verdict_;
};

}  // namespace

Result<Input> parse(std::string_view text) {
  // The library would take it for the end, and ignore the rest.
  if (text.contains('\0')) return refuse("the JSON has a NUL at byte {}", text.find('\0') + 1);
  Inspector inspector;
  Input::sax_parse(text, &inspector);
  BATON_TRY(inspector.verdict());
  return Input::parse(text);
}

Result<std::int64_t> integer_of(const Input& value, std::string_view name, IntegerRange range) {
  // JSON has one kind of number, so 3.0 is whole too, as far as a double is exact.
  const auto real = value.is_number_float() ? value.get<double>() : 0.5;
  const bool is_whole = value.is_number_unsigned() ? std::in_range<std::int64_t>(value.get<std::uint64_t>())
                                                   : value.is_number_integer() || (std::trunc(real) == real &&
                                                                                   std::abs(real) < 0x1p53);
  if (is_whole && value.get<std::int64_t>() >= range.least && value.get<std::int64_t>() <= range.most)
    return value.get<std::int64_t>();
  if (range.most == IntegerRange().most)
    return refuse("'{}' must be a whole number from {} up", name, range.least);
  return refuse("'{}' must be a whole number from {} to {}", name, range.least, range.most);
}

Result<Members> Members::of(const Input& object, std::initializer_list<std::string_view> known) {
  if (!object.is_object()) return refuse("expected a JSON object, but found {}", object.type_name());
  for (const auto& [name, value] : object.get_ref<const Input::object_t&>()) {
    if (std::ranges::find(known, name) == known.end())
      return refuse("unknown member {}{}", quote(name), nearest_hint(name, known));
  }
  return Members(object);
}

Status Members::require(std::string_view name) const {
  return object_->contains(name) ? Status() : refuse("'{}' is missing", name);
}

const Input* Members::find(std::string_view name) const {
  const auto found = object_->find(name);
  return found == object_->end() || found->is_null() ? nullptr : &*found;
}

Result<std::optional<std::int64_t>> Members::integer(std::string_view name, IntegerRange range) const {
  const Input* value = find(name);
  if (value == nullptr) return std::nullopt;
  return integer_of(*value, name, range);
}

Result<std::optional<std::string>> Members::text(std::string_view name) const {
  const Input* value = find(name);
  if (value == nullptr) return std::nullopt;
  if (!value->is_string()) return refuse("'{}' must be a string", name);
  return value->get<std::string>();
}

Result<std::optional<std::string>> Members::bytes(std::string_view name) const {
  const Input* value = find(name);
  if (value == nullptr || value->is_string()) return text(name);
  const auto encoded = value->find("base64");
  if (value->size() != 1 || encoded == value->end() || !encoded->is_string())
    return refuse(R"('{}' must be a string, null or {{"base64": "..."}}; give JSON as a string)", name);
  std::optional<std::string> decoded = from_base64(encoded->get_ref<const std::string&>());
  if (!decoded) return refuse("'{}' is not valid base64", name);
  return decoded;
}

Result<bool> Members::flag(std::string_view name) const {
  const Input* value = find(name);
  if (value != nullptr && !value->is_boolean()) return refuse("'{}' must be true or false", name);
  return value != nullptr && value->get<bool>();
}

Result<std::span<const Input>> Members::array(std::string_view name, std::size_t most) const {
  const Input* value = find(name);
  if (value == nullptr) return std::span<const Input>();
  if (!value->is_array()) return refuse("'{}' must be an array", name);
  if (value->size() > most) return refuse("'{}' may have at most {} items", name, most);
  return std::span(value->get_ref<const Input::array_t&>());
}

}  // namespace baton::json
