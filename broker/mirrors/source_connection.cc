#include "broker/mirrors/source_connection.h"

#include <absl/strings/str_replace.h>

#include "base/base64.h"
#include "base/text.h"
#include "broker/support/scram.h"
#include "proto/kafka/access_messages.h"
#include "proto/kafka/client_headers.h"
#include "proto/kafka/cluster_messages.h"
#include "proto/record_batch.h"

namespace baton::broker {

Status check_source_code(ErrorCode code, std::string_view deed) {
  if (code == ErrorCode::kNone) return {};
  return fail(code, "the source does not {}: {} ({})", deed, error_name(code), std::to_underlying(code));
}

Status SourceConnection::open() {
  // A source may lock out a user who keeps failing, and would then refuse the corrected password too.
  constexpr Millis kPauseAfterRefusal{5000};
  if (steady_now() < refused_until_) return refusal_;
  Status connected = connect();
  if (!connected && connected.error().code == ErrorCode::kSaslAuthenticationFailed) {
    refusal_ = connected;
    refused_until_ = steady_now() + kPauseAfterRefusal;
  }
  return connected;
}

Status SourceConnection::connect() {
  BATON_ASSIGN(socket_, SourceSocket::connect(broker_, source_, stop_));
  ++opened_count_;
  latest_versions_ = {{kafka::ApiKey::kApiVersions, 0}};
  BATON_ASSIGN(const auto offered, call(kafka::ApiVersionsRequest{}, 0));
  for (const kafka::ApiVersion& api : offered.api_keys)
    latest_versions_[static_cast<kafka::ApiKey>(api.api_key)] = api.max_version;
  // The first that tells a consumer of a change of leader, and carries every codec.
  constexpr kafka::Version kOldestFetch = 10;
  if (latest_versions_[kafka::ApiKey::kFetch] < kOldestFetch)
    return fail(ErrorCode::kUnsupportedVersion, "it is too old; a mirror needs Kafka 2.8 or later");
  return source_.mechanism.empty() ? Status() : log_in();
}

Status SourceConnection::log_in() {
  BATON_ASSIGN(const auto handshake, call(kafka::SaslHandshakeRequest{source_.mechanism}, 1));
  if (handshake.error_code != ErrorCode::kNone)
    return fail(ErrorCode::kSaslAuthenticationFailed, "it does not offer the mechanism {} there",
                source_.mechanism);
  if (source_.mechanism != "PLAIN") return log_in_by_scram();
  BATON_TRY(send_sasl(fmt::format("{0}{1}{0}{2}", '\0', source_.user, source_.password)));
  return {};
}

// The broker's own message is left out, since it could repeat what was sent.
Result<std::string> SourceConnection::send_sasl(std::string message) {
  BATON_ASSIGN(auto answer, call(kafka::SaslAuthenticateRequest{std::move(message)}, 1));
  if (answer.error_code == ErrorCode::kNone) return std::move(answer.auth_bytes);
  return fail(ErrorCode::kSaslAuthenticationFailed, "it refuses the user's name or password");
}

// RFC 5802, from the client's side.
Status SourceConnection::log_in_by_scram() {
  constexpr std::int64_t kFewestIterations = 4096;
  constexpr std::int64_t kMostIterations = 1'000'000;
  const auto impostor = [] {
    return fail(ErrorCode::kSaslAuthenticationFailed,
                "it does not follow SCRAM, or does not know the password");
  };
  const Hash hash = source_.mechanism == "SCRAM-SHA-256" ? Hash::kSha256 : Hash::kSha512;
  const std::string nonce = "r=" + to_base64(random_bytes(Credential::kSaltBytes));
  const std::string first =
      fmt::format("n={},{}", absl::StrReplaceAll(source_.user, {{"=", "=3D"}, {",", "=2C"}}), nonce);
  BATON_ASSIGN(const std::string challenge, send_sasl("n,," + first));

  const std::vector<std::string_view> fields = split_list(challenge);
  if (fields.size() < 3 || !fields[0].starts_with(nonce) || !fields[1].starts_with("s=") ||
      !fields[2].starts_with("i="))
    return impostor();
  const std::optional<std::string> salt = from_base64(fields[1].substr(2));
  const std::int64_t iterations = parse_integer(fields[2].substr(2)).value_or(0);
  if (!salt || iterations < kFewestIterations || iterations > kMostIterations) return impostor();

  const std::string salted =
      salt_password(hash, source_.password, *salt, static_cast<std::int32_t>(iterations));
  const auto keys =
      Credential::Keys::of_salted_password(hash, salted, *salt, static_cast<std::int32_t>(iterations));
  const std::string last = fmt::format("c=biws,{}", fields[0]);
  const std::string transcript = fmt::format("{},{},{}", first, challenge, last);
  std::string proof = hmac(hash, salted, "Client Key");
  std::ranges::transform(proof, hmac(hash, keys.stored, transcript), proof.begin(), std::bit_xor<char>());
  BATON_ASSIGN(const std::string verdict, send_sasl(fmt::format("{},p={}", last, to_base64(proof))));
  if (!verdict.starts_with("v=" + to_base64(hmac(hash, keys.server, transcript)))) return impostor();
  return {};
}

std::unexpected<Failure> SourceConnection::give_up(const Failure& cause) {
  socket_.reset();
  return fail(cause.code, "cannot use the source's broker at {}: {}", printable(broker_.to_string()),
              cause.message);
}

Result<kafka::Version> SourceConnection::choose_version(const kafka::Api& api, kafka::Version most) const {
  const auto latest = latest_versions_.find(api.key);
  if (latest != latest_versions_.end() && latest->second >= api.min_version)
    return std::min(latest->second, most);
  return fail(ErrorCode::kUnsupportedVersion, "it does not serve {}", api.name);
}

std::string SourceConnection::begin_frame(const kafka::Api& api, kafka::Version version) {
  correlation_id_ = advance_sequence(correlation_id_, 1);
  std::string frame;
  kafka::encode_request_header({api.key, version, correlation_id_, "baton-mirror"}, frame);
  return frame;
}

Result<std::string_view> SourceConnection::body_of(std::string_view frame, const kafka::Api& api,
                                                   kafka::Version version) const {
  BATON_ASSIGN(const kafka::ResponseFrame response, kafka::decode_response_header(frame, api, version));
  if (response.correlation_id == correlation_id_) return response.body;
  return fail(ErrorCode::kNetworkException, "it does not speak Kafka's protocol");
}

}  // namespace baton::broker
