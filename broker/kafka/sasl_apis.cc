#include <ranges>

#include "base/text.h"
#include "broker/kafka/apis.h"
#include "proto/kafka/access_messages.h"

namespace baton::broker::kafka_door {
namespace {

using enum LogIn::Mechanism;
using AuthenticateReply = Reply<kafka::SaslAuthenticateResponse>;

// Version 0 sends its tokens without Kafka's framing. It is listed only because old librdkafka looks for it.
constexpr kafka::Version kFirstFramedHandshake = 1;

std::map<std::string, LogIn::Mechanism> offered_to(const net::Peer& peer) {
  std::map<std::string, LogIn::Mechanism> offered{{"SCRAM-SHA-256", kScramSha256},
                                                  {"SCRAM-SHA-512", kScramSha512}};
  if (peer.has_tls) offered.emplace("PLAIN", kPlain);
  return offered;
}

Status choose_mechanism(const Authenticator& authenticator, const std::string& name, Call& call) {
  LogIn& log_in = *call.sessions().log_in;
  if (!authenticator.is_on())
    return fail(ErrorCode::kIllegalSaslState, "the client wants SASL, but authentication.enable is off");
  if (log_in.mechanism != kNone) return fail(ErrorCode::kIllegalSaslState, "the client began SASL twice");
  if (call.context().version < kFirstFramedHandshake)
    return fail(ErrorCode::kUnsupportedVersion, "the client needs SaslHandshake version 1");
  const auto offered = offered_to(call.peer());
  if (!offered.contains(name)) {
    return fail(ErrorCode::kUnsupportedSaslMechanism, "the mechanism {} is not offered{}", quote(name),
                name == "PLAIN" ? " without TLS" : "");
  }
  log_in.mechanism = offered.at(name);
  return {};
}

void handshake(const Authenticator& authenticator, const kafka::SaslHandshakeRequest& request,
               const Reply<kafka::SaslHandshakeResponse>& reply) {
  const Status chosen = choose_mechanism(authenticator, request.mechanism, reply.call());
  kafka::SaslHandshakeResponse response{.error_code = error_code_of(chosen)};
  for (const auto& [name, mechanism] : offered_to(reply.call().peer())) {
    if (authenticator.is_on()) response.mechanisms.push_back(name);
  }
  if (chosen) return reply(response);
  refuse_log_in(reply.call().peer().address, chosen.error().message);
  reply.and_close(response);
}

void turn_away(const AuthenticateReply& reply, const Failure& failure) {
  // Clients take any error here for a wrong password, but connect again after a closed connection.
  if (is_retriable(failure.code)) return reply.call().refuse(failure.message);
  reply.and_close({.error_code = failure.code, .error_message = failure.message});
}

// "[USER] NUL USER NUL PASSWORD"
void log_in_plainly(Authenticator& authenticator, std::string_view token, const AuthenticateReply& reply) {
  const HostPort& peer = reply.call().peer().address;
  std::vector<std::string> parts;
  for (const auto part : std::views::split(token, '\0')) parts.emplace_back(part.begin(), part.end());
  if (parts.size() != 3 || (!parts[0].empty() && parts[0] != parts[1])) {
    return turn_away(
        reply, refuse_log_in(peer, "a PLAIN message is malformed, or asks to act as another user").error());
  }
  authenticator.log_in(peer, {parts[1], parts[2]},
                       [reply, log_in = reply.call().sessions().log_in](Result<Rights> rights) {
                         if (!rights) return turn_away(reply, rights.error());
                         log_in->finish(std::move(*rights));
                         reply({});
                       });
}

// Gives the message for the client.
Result<std::string> take_scram_step(Authenticator& authenticator, std::string_view token,
                                    const HostPort& peer, LogIn& log_in) {
  if (!log_in.challenge) {
    const Hash hash = log_in.mechanism == kScramSha256 ? Hash::kSha256 : Hash::kSha512;
    BATON_ASSIGN(log_in.challenge, authenticator.begin_scram(peer, hash, token));
    return log_in.challenge->message;
  }
  BATON_ASSIGN(Authenticator::Proven proven, authenticator.finish_scram(peer, *log_in.challenge, token));
  log_in.challenge.reset();
  log_in.finish(std::move(proven.rights));
  return proven.message;
}

void authenticate(Authenticator& authenticator, const kafka::SaslAuthenticateRequest& request,
                  const AuthenticateReply& reply) {
  LogIn& log_in = *reply.call().sessions().log_in;
  const HostPort& peer = reply.call().peer().address;
  if (log_in.mechanism == kNone || log_in.is_done()) {
    return turn_away(reply, {ErrorCode::kIllegalSaslState,
                             refuse_log_in(peer, "SaslAuthenticate came out of turn").error().message});
  }
  if (log_in.mechanism == kPlain) return log_in_plainly(authenticator, request.auth_bytes, reply);
  Result<std::string> message = take_scram_step(authenticator, request.auth_bytes, peer, log_in);
  message ? reply({.auth_bytes = std::move(*message)}) : turn_away(reply, message.error());
}

}  // namespace

void add_sasl_apis(Routes& routes, Authenticator& authenticator) {
  routes.add_bound<kafka::SaslHandshakeRequest>(std::bind_front(handshake, std::cref(authenticator)));
  routes.add_bound<kafka::SaslAuthenticateRequest>(std::bind_front(authenticate, std::ref(authenticator)));
}

}  // namespace baton::broker::kafka_door
