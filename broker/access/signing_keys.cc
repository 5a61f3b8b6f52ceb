#include "broker/access/signing_keys.h"

#include <cjose/jwk.h>
#include <httplib.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "base/server/log.h"
#include "base/small_file.h"
#include "base/text.h"

namespace baton::broker {
namespace {

constexpr Millis kLeastFetchInterval{1000};
constexpr Millis kFetchRetryInterval{10'000};
constexpr Millis kFetchTimeout{2000};
constexpr SmallFileReader kKeySetFiles{"a set of keys"};
constexpr std::size_t kMaxWaitingTokens = 1000;
constexpr std::size_t kLeastRsaBits = 2048;

Result<std::string> download(const WebAddress& address, const std::string& authority_file) {
  httplib::Client client(address.origin);
  client.set_connection_timeout(kFetchTimeout);
  client.set_read_timeout(kFetchTimeout);
  client.set_write_timeout(kFetchTimeout);
  client.set_url_encode(false);
  if (!authority_file.empty()) client.set_ca_cert_path(authority_file);
  const Instant deadline = steady_now() + kFetchTimeout;
  std::string body;
  const httplib::Result response = client.Get(address.target, [&](const char* bytes, std::size_t size) {
    body.append(bytes, size);
    return body.size() <= kKeySetFiles.max_bytes && steady_now() < deadline;
  });
  constexpr ErrorCode kCode = ErrorCode::kNetworkException;
  if (!response && steady_now() >= deadline)
    return fail(kCode, "its server took over {} ms", kFetchTimeout.count());
  if (!response) return fail(kCode, "its server gave no answer ({})", httplib::to_string(response.error()));
  if (response->status != 200) return fail(kCode, "its server answered with status {}", response->status);
  return body;
}

Result<std::string> read_key_set(const TokenSettings& settings) {
  if (const std::optional<WebAddress> address = WebAddress::parse(settings.keys_url))
    return download(*address, settings.keys_authority_file);
  const std::string path = settings.keys_url.substr(TokenSettings::kFileScheme.size());
  return kKeySetFiles.read(path.starts_with("//") ? path.substr(2) : path);
}

std::string text_in(const nlohmann::json& object, const char* name) {
  const auto found = object.find(name);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

// A set may also hold keys for encryption, and of kinds that no accepted algorithm uses.
Result<SigningKeys::Set> parse_key_set(const std::string& text) {
  const auto document = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  const auto keys = document.find("keys");
  if (keys == document.end() || !keys->is_array())
    return fail(ErrorCode::kCorruptMessage, "it is not a JSON Web Key Set in UTF-8");
  SigningKeys::Set usable;
  for (const nlohmann::json& each : *keys) {
    SigningKeys::Key key{text_in(each, "kid"), text_in(each, "kty"), text_in(each, "alg"), nullptr};
    if ((key.type != "RSA" && key.type != "EC") || text_in(each, "use") == "enc") continue;
    nlohmann::json numbers{{"kty", key.type}, {"crv", text_in(each, "crv")}};
    for (const char* name : {"n", "e", "x", "y"}) {
      std::string number = text_in(each, name);
      number.erase(number.find_last_not_of('=') + 1);
      if (!number.empty() && is_base64url(number)) numbers[name] = number;
    }
    const auto has = [&](const char* name) { return numbers.contains(name); };
    if (key.type == "RSA" ? !has("n") || !has("e") : !has("x") || !has("y")) continue;
    const std::string encoded = numbers.dump();
    cjose_jwk_t* const material = cjose_jwk_import(encoded.data(), encoded.size(), nullptr);
    if (material == nullptr) continue;
    key.material.reset(material, cjose_jwk_release);
    if (key.type == "EC" || cjose_jwk_get_keysize(material, nullptr) >= kLeastRsaBits)
      usable.push_back(std::move(key));
  }
  return usable;
}

}  // namespace

bool is_base64url(std::string_view text) {
  return text.empty() || (is_ascii_word(text, "-_") && text.size() % 4 != 1);
}

SigningKeys::SigningKeys(const TokenSettings& settings, Scheduler& threads)
    : settings_(settings), strand_(threads) {
  const std::scoped_lock lock(mutex_);
  fetch_at(strand_.now());
}

std::shared_ptr<const SigningKeys::Set> SigningKeys::current() const {
  const std::scoped_lock lock(mutex_);
  return keys_;
}

void SigningKeys::refresh(Callback<Status> done) {
  std::unique_lock lock(mutex_);
  if (waiting_.size() >= kMaxWaitingTokens) {
    lock.unlock();
    return done(fail(ErrorCode::kThrottlingQuotaExceeded, "too many tokens await their keys; try again"));
  }
  waiting_.push_back(std::move(done));
  fetch_at(fetched_at_ + kLeastFetchInterval);
}

// Unless a fetch is due before that. Hold the mutex.
void SigningKeys::fetch_at(Instant time) {
  if (time >= due_at_) return;
  strand_.cancel(timer_);
  due_at_ = time;
  timer_ = strand_.post_at(time, [this] { fetch(); });
}

void SigningKeys::fetch() {
  std::unique_lock lock(mutex_);
  std::vector<Callback<Status>> answered = std::exchange(waiting_, {});
  fetched_at_ = strand_.now();
  due_at_ = Instant::max();
  lock.unlock();

  const Result<std::string> text = read_key_set(settings_);
  Result<Set> fetched = text ? parse_key_set(*text) : std::unexpected(text.error());

  lock.lock();
  Status outcome;
  if (fetched) {
    keys_ = std::make_shared<const Set>(std::move(*fetched));
  } else {
    outcome = fail(ErrorCode::kNetworkException, "cannot get the set of keys that sign tokens: {}",
                   fetched.error().message);
    std::ranges::move(waiting_, std::back_inserter(answered));
    waiting_.clear();
  }
  const bool was_failing = std::exchange(is_failing_, !outcome);
  const Millis interval = settings_.keys_refresh_interval;
  fetch_at(strand_.now() + (outcome ? interval : std::min(interval, kFetchRetryInterval)));
  lock.unlock();

  if (!outcome && !was_failing) log::warn("{} (sasl.oauthbearer.jwks.endpoint.url)", outcome.error().message);
  if (outcome && was_failing) log::info("got the set of keys that sign tokens");
  for (Callback<Status>& done : answered) done(outcome);
}

}  // namespace baton::broker
