#include <absl/strings/str_replace.h>

#include <ranges>

#include "base/text.h"
#include "broker/kafka/apis.h"
#include "proto/kafka/access_messages.h"

namespace baton::broker::kafka_door {
namespace {

using enum LogIn::Mechanism;

// Version 0 is followed by messages without Kafka's headers.
constexpr kafka::Version kFirstFramedHandshake = 1;
constexpr std::size_t kMaxSaslMessageBytes = std::size_t{64} << 10;

std::map<std::string, LogIn::Mechanism> offered_to(const Authenticator& authenticator,
                                                   const net::Peer& peer) {
  if (!authenticator.is_on()) return {};
  std::map<std::string, LogIn::Mechanism> offered{{"SCRAM-SHA-256", kScramSha256},
                                                  {"SCRAM-SHA-512", kScramSha512}};
  if (peer.has_tls) offered.emplace("PLAIN", kPlain);
  if (peer.has_tls && authenticator.takes_tokens()) offered.emplace("OAUTHBEARER", kOAuthBearer);
  return offered;
}

Status choose_mechanism(const Authenticator& authenticator, const std::string& name, Call& call) {
  LogIn& log_in = *call.sessions().log_in;
  if (!authenticator.is_on())
    return fail(ErrorCode::kIllegalSaslState, "the client wants SASL, but authentication.enable is off");
  const auto offered = offered_to(authenticator, call.peer());
  if (!offered.contains(name)) {
    const bool needs_tls = name == "PLAIN" || (name == "OAUTHBEARER" && authenticator.takes_tokens());
    return fail(ErrorCode::kUnsupportedSaslMechanism, "the mechanism {} is not offered{}", quote(name),
                needs_tls ? " without TLS" : "");
  }
  const bool is_framed = call.context().version >= kFirstFramedHandshake;
  log_in.is_renewing =
      log_in.is_done() && is_framed && log_in.mechanism == kOAuthBearer && offered.at(name) == kOAuthBearer;
  if ((log_in.mechanism != kNone || log_in.is_done()) && !log_in.is_renewing)
    return fail(ErrorCode::kIllegalSaslState, "the client began SASL twice");
  log_in.mechanism = offered.at(name);
  log_in.has_bare_messages = !is_framed;
  return {};
}

void handshake(const Authenticator& authenticator, const kafka::SaslHandshakeRequest& request,
               const Reply<kafka::SaslHandshakeResponse>& reply) {
  const Status chosen = choose_mechanism(authenticator, request.mechanism, reply.call());
  kafka::SaslHandshakeResponse response{.error_code = error_code_of(chosen)};
  for (const auto& [name, mechanism] : offered_to(authenticator, reply.call().peer()))
    response.mechanisms.push_back(name);
  if (chosen) return reply(response);
  refuse_log_in(reply.call().peer().address, chosen.error().message);
  reply.and_close(response);
}

std::vector<std::string> parts_of(std::string_view message, char separator) {
  std::vector<std::string> parts;
  for (const auto part : std::views::split(message, separator)) parts.emplace_back(part.begin(), part.end());
  return parts;
}

// "[USER] NUL USER NUL PASSWORD"
void log_in_plainly(Authenticator& authenticator, const HostPort& peer, std::string_view message,
                    Callback<Result<Rights>> done) {
  const std::vector<std::string> parts = parts_of(message, '\0');
  if (parts.size() != 3 || (!parts[0].empty() && parts[0] != parts[1]))
    return done(refuse_log_in(peer, "a PLAIN message is malformed, or asks to act as another user"));
  authenticator.log_in(peer, {parts[1], parts[2]}, std::move(done));
}

// "n,[a=USER], ^A auth=Bearer TOKEN ^A [NAME=VALUE ^A]... ^A" (RFC 7628)
void log_in_with_token(Authenticator& authenticator, const HostPort& peer, std::string_view message,
                       Callback<Result<Rights>> done) {
  constexpr std::string_view kKey = "auth=";
  const std::vector<std::string> parts = parts_of(message, '\1');
  const auto found =
      std::ranges::find_if(parts, [&](const std::string& part) { return part.starts_with(kKey); });
  const auto token =
      found == parts.end() ? std::nullopt : parse_bearer_authorization(found->substr(kKey.size()));
  if (!token) return done(refuse_log_in(peer, "an OAUTHBEARER message has no token"));
  auto check_user = [peer, header = parts.front(), done = std::move(done)](Result<Rights> rights) mutable {
    if (!rights) return done(std::move(rights));
    const std::string user = absl::StrReplaceAll(rights->principal()->user, {{"=", "=3D"}, {",", "=2C"}});
    if (header != "n,," && header != fmt::format("n,a={},", user))
      return done(refuse_log_in(peer, "an OAUTHBEARER message is malformed, or asks to act as another user"));
    done(std::move(rights));
  };
  authenticator.log_in_by_token(peer, *token, std::move(check_user));
}

// Gives the message for the client.
Result<std::string> take_scram_step(Authenticator& authenticator, std::string_view message,
                                    const HostPort& peer, LogIn& log_in) {
  if (!log_in.challenge) {
    const Hash hash = log_in.mechanism == kScramSha256 ? Hash::kSha256 : Hash::kSha512;
    BATON_ASSIGN(log_in.challenge, authenticator.begin_scram(peer, hash, message));
    return log_in.challenge->message;
  }
  BATON_ASSIGN(Authenticator::Proven proven, authenticator.finish_scram(peer, *log_in.challenge, message));
  log_in.challenge.reset();
  log_in.finish(std::move(proven.rights));
  return proven.message;
}

// Takes one of the client's messages, and gives the one for it. A failure has been logged.
void take_sasl_step(Authenticator& authenticator, Call& call, std::string_view message,
                    Callback<Result<std::string>> done) {
  const std::shared_ptr<LogIn> log_in = call.sessions().log_in;
  const HostPort& peer = call.peer().address;
  if (log_in->mechanism == kNone || (log_in->is_done() && !log_in->is_renewing)) {
    return done(fail(ErrorCode::kIllegalSaslState, "{}",
                     refuse_log_in(peer, "SaslAuthenticate came out of turn").error().message));
  }
  // A client with a certificate or an earlier token is no stranger, and could send far more.
  if (message.size() > kMaxSaslMessageBytes)
    return done(refuse_log_in(peer, "a SASL message is over 64 KiB"));
  if (log_in->mechanism == kScramSha256 || log_in->mechanism == kScramSha512)
    return done(take_scram_step(authenticator, message, peer, *log_in));
  auto finish = [log_in, peer, done = std::move(done)](Result<Rights> rights) mutable {
    if (!rights) return done(std::unexpected(rights.error()));
    if (log_in->is_done() && log_in->rights().principal()->user != rights->principal()->user)
      return done(refuse_log_in(peer, "the connection's next token names another user"));
    log_in->finish(std::move(*rights));
    done("");
  };
  (log_in->mechanism == kPlain ? log_in_plainly : log_in_with_token)(authenticator, peer, message,
                                                                     std::move(finish));
}

void authenticate(Authenticator& authenticator, const kafka::SaslAuthenticateRequest& request,
                  const Reply<kafka::SaslAuthenticateResponse>& reply) {
  auto answer = [reply, log_in = reply.call().sessions().log_in](Result<std::string> message) {
    // Clients take any error here for a wrong password, but connect again after a closed connection.
    if (!message && is_retriable(message.error().code)) return reply.call().refuse(message.error().message);
    if (!message)
      return reply.and_close({.error_code = message.error().code, .error_message = message.error().message});
    const Instant end = log_in->expires_at();
    const Millis left = std::max(std::chrono::floor<Millis>(end - steady_now()), Millis(1));
    reply(
        {.auth_bytes = std::move(*message), .session_lifetime_ms = end == Instant::max() ? 0 : left.count()});
  };
  take_sasl_step(authenticator, reply.call(), request.auth_bytes, std::move(answer));
}

// Such a message has no room for an error.
Status authenticate_bare(Authenticator& authenticator, std::string_view message,
                         const std::shared_ptr<Call>& call) {
  take_sasl_step(authenticator, *call, message, [call](Result<std::string> answer) {
    answer ? call->answer({.bytes = std::move(*answer)}) : call->refuse("");
  });
  return {};
}

}  // namespace

void add_sasl_apis(Routes& routes, Authenticator& authenticator) {
  routes.add_bound<kafka::SaslHandshakeRequest>(std::bind_front(handshake, std::cref(authenticator)));
  routes.add_bound<kafka::SaslAuthenticateRequest>(std::bind_front(authenticate, std::ref(authenticator)));
  routes.set_bare_route({.api = kafka::SaslAuthenticateRequest::kApi,
                         .serve = std::bind_front(authenticate_bare, std::ref(authenticator))});
}

}  // namespace baton::broker::kafka_door
