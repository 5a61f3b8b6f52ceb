#include "broker/access/authenticator.h"

#include "base/acl_rules.h"
#include "base/base64.h"
#include "base/server/log.h"
#include "base/server/metrics.h"
#include "base/text.h"

namespace baton::broker {
namespace {

// No stored user can have this name.
constexpr std::string_view kNodeUser = "(node)";

// From one address and for one user: so many failures at once, and then one in each interval.
constexpr int kFreeFailures = 10;
constexpr Millis kForgivenessInterval{1000};
constexpr std::size_t kMaxRemembered = 100'000;
constexpr std::size_t kNonceBytes = 24;

const metrics::Counter kFailedLogIns("baton_failed_log_ins_total", "Log-ins that were refused, on any door.");

// Unknown names count as one, so that inventing them gains nothing.
std::pair<std::string, std::string> attempt_key(const HostPort& peer, const std::optional<Principal>& who) {
  return {peer.host, who ? who->user : ""};
}

std::string session_key(const HostPort& peer, const UserAndPassword& given) {
  return peer.to_string() + " " + given.user;
}

// People type passwords where names belong, so an unknown name stays out of the log.
std::string name_for_log(const std::optional<Principal>& who) {
  return who ? "user " + quote(who->user) : "an unknown user";
}

std::unexpected<Failure> refuse_discreetly(const HostPort& peer, std::string_view cause) {
  refuse_log_in(peer, cause);
  return fail(ErrorCode::kSaslAuthenticationFailed,
              "the user name or the password is wrong, or was too often");
}

}  // namespace

std::unexpected<Failure> refuse_log_in(const HostPort& peer, std::string_view cause) {
  kFailedLogIns.add();
  log::refusal(fmt::format("refusing a log-in from {}: {}", peer.to_string(), cause));
  return fail(ErrorCode::kSaslAuthenticationFailed, "{}", cause);
}

Authenticator::Authenticator(const SecuritySettings& settings, const AccessTable& table, Scheduler& threads)
    : settings_(settings),
      table_(table),
      node_secret_(settings.cluster_secret.empty() ? random_bytes(32) : settings.cluster_secret),
      node_authorization_(is_on() ? basic_authorization(kNodeUser, node_secret_) : ""),
      admin_(is_on() ? Credential::of(settings.admin_password) : Credential{}),
      strand_(threads) {
  if (settings.identity.tokens.is_on()) tokens_.emplace(settings.identity.tokens, threads);
}

void Authenticator::log_in_by_header(const HostPort& peer, std::string_view header,
                                     const std::string& certificate, Callback<Result<Rights>> done) {
  if (header.empty() && !certificate.empty() && takes_certificates()) {
    Result<Rights> rights = identify(peer, certificate);
    return done(rights ? std::move(rights) : refuse_log_in(peer, rights.error().message));
  }
  if (const std::optional<std::string> token = parse_bearer_authorization(header))
    return log_in_by_token(peer, *token, std::move(done));
  std::optional<UserAndPassword> given = parse_basic_authorization(header);
  if (!given) return done(refuse_log_in(peer, "this node needs a user name and a password"));
  if (given->user != kNodeUser) return log_in(peer, std::move(*given), std::move(done));

  // The secret is too long to guess, and nodes must never be locked out.
  const auto is_given = [&](const std::string& secret) {
    return !secret.empty() &&
           equals_in_constant_time(digest(Hash::kSha256, given->password), digest(Hash::kSha256, secret));
  };
  if (!is_given(node_secret_) && !is_given(settings_.alternate_secret))
    return done(refuse_log_in(peer, "the nodes' cluster secrets differ"));
  done(Rights(table_, {Principal::Role::kNode, given->user, peer.host}));
}

void Authenticator::log_in_by_token(const HostPort& peer, const std::string& token,
                                    Callback<Result<Rights>> done) {
  if (!tokens_)
    return done(refuse_log_in(peer, "this node takes no tokens (sasl.oauthbearer.jwks.endpoint.url)"));
  tokens_->verify(token,
                  [this, peer, done = std::move(done)](const Result<TokenVerifier::Holder>& holder) mutable {
                    Result<Rights> rights =
                        holder ? rights_of_external(holder->name, peer.host, steady_now() + holder->time_left)
                               : std::unexpected(holder.error());
                    if (!rights) refuse_log_in(peer, rights.error().message);
                    done(std::move(rights));
                  });
}

Result<Rights> Authenticator::identify(const HostPort& peer, const std::string& certificate) {
  BATON_ASSIGN(const std::string name, certificates_.name_in(certificate));
  return rights_of_external(name, peer.host);
}

// Even if it is called admin, it has only what the rules or super.users give to that name.
Result<Rights> Authenticator::rights_of_external(const std::string& name, const std::string& host,
                                                 Instant expires_at) const {
  if (const Status valid = check_principal_name(name); !valid)
    return fail(ErrorCode::kSaslAuthenticationFailed, "{}", valid.error().message);
  return Rights(table_, {.role = Principal::Role::kExternal,
                         .user = name,
                         .host = host,
                         .is_super_user = settings_.identity.super_users.contains(name),
                         .expires_at = expires_at});
}

void Authenticator::log_in(const HostPort& peer, UserAndPassword given, Callback<Result<Rights>> done) {
  if (std::optional<Rights> known = recall(peer, given)) return done(std::move(*known));
  if (const Status allowed = check_attempts(peer, find_account(given.user, peer.host).who); !allowed) {
    return done(std::unexpected(allowed.error()));
  }
  hashing_.run([this, peer, given = std::move(given)] { return verify(peer, given); }, std::move(done));
}

// What waited in the queue may have been settled, or have failed too often, meanwhile.
Result<Rights> Authenticator::verify(const HostPort& peer, const UserAndPassword& given) {
  if (std::optional<Rights> known = recall(peer, given)) return *known;
  const Account account = find_account(given.user, peer.host);
  BATON_TRY(check_attempts(peer, account.who));
  if (!account.credential.fits(given.password) || !account.who) return note_failure(peer, account.who);

  Rights rights(table_, *account.who);
  const std::scoped_lock lock(mutex_);
  if (verified_.size() >= kMaxRemembered) verified_.erase(verified_.begin());
  verified_.insert_or_assign(session_key(peer, given), Verified{fingerprint_of(given), rights});
  return rights;
}

std::string Authenticator::fingerprint_of(const UserAndPassword& given) const {
  return digest(Hash::kSha256, own_key_ + given.password);
}

// Another password ends the memory, which would otherwise answer any number of guesses.
std::optional<Rights> Authenticator::recall(const HostPort& peer, const UserAndPassword& given) {
  const std::string fingerprint = fingerprint_of(given);
  const std::string key = session_key(peer, given);
  const std::scoped_lock lock(mutex_);
  const auto found = verified_.find(key);
  if (found == verified_.end()) return std::nullopt;
  const Principal& who = *found->second.rights.principal();
  if (found->second.fingerprint == fingerprint &&
      (who.role == Principal::Role::kAdmin || table_.is_current(who)))
    return found->second.rights;
  verified_.erase(found);
  return std::nullopt;
}

Result<Authenticator::Challenge> Authenticator::begin_scram(const HostPort& peer, Hash hash,
                                                            std::string_view client_first) {
  Result<ScramExchange> exchange = ScramExchange::begin(hash, client_first);
  if (!exchange) return refuse_log_in(peer, exchange.error().message);
  Account account = find_account(exchange->user(), peer.host, hash);
  std::string message = exchange->challenge(account.credential, to_base64(random_bytes(kNonceBytes)));
  return Challenge{std::move(*exchange), std::move(account.who), std::move(account.credential),
                   std::move(message)};
}

Result<Authenticator::Proven> Authenticator::finish_scram(const HostPort& peer, const Challenge& challenge,
                                                          std::string_view client_final) {
  BATON_TRY(check_attempts(peer, challenge.who));
  const auto verdict = challenge.exchange.verify(challenge.credential, client_final);
  if (!verdict) return refuse_log_in(peer, verdict.error().message);
  if (!*verdict || !challenge.who) return note_failure(peer, challenge.who);
  return Proven{Rights(table_, *challenge.who), **verdict};
}

Result<Rights> Authenticator::act_for(const Rights& caller, const std::string& user, const std::string& host,
                                      bool is_external) const {
  BATON_TRY(caller.to_replicate());
  if (is_external) return rights_of_external(user, host);
  const std::optional<Principal> who = find_account(user, host).who;
  if (!who) return fail(ErrorCode::kSaslAuthenticationFailed, "there is no user {}", quote(user));
  return Rights(table_, *who);
}

Authenticator::Account Authenticator::find_account(const std::string& user, const std::string& host,
                                                   std::optional<Hash> hash) const {
  if (user == kAdminUser) return {Principal{Principal::Role::kAdmin, user, host}, admin_};
  if (const std::optional<AccessTable::User> stored = table_.find_user(user)) {
    const Hash used = hash.value_or(stored->credential.plain_hash());
    if (const Credential::Keys& keys = stored->credential.keys(used); keys.is_set())
      return {Principal{Principal::Role::kUser, user, host, keys.stored, used,
                        settings_.identity.super_users.contains(user)},
              stored->credential};
  }
  const Credential::Keys decoy{.salt = hmac(Hash::kSha256, own_key_, user).substr(0, Credential::kSaltBytes)};
  return {std::nullopt, {decoy, decoy}};
}

Status Authenticator::check_attempts(const HostPort& peer, const std::optional<Principal>& who) {
  const std::scoped_lock lock(mutex_);
  const auto found = forgiven_at_.find(attempt_key(peer, who));
  if (found == forgiven_at_.end() || found->second < steady_now() + (kFreeFailures * kForgivenessInterval))
    return {};
  return refuse_discreetly(peer,
                           fmt::format("too many log-ins of {} have failed from there", name_for_log(who)));
}

std::unexpected<Failure> Authenticator::note_failure(const HostPort& peer,
                                                     const std::optional<Principal>& who) {
  const Instant now = steady_now();
  const std::scoped_lock lock(mutex_);
  if (forgiven_at_.size() >= kMaxRemembered) forgiven_at_.clear();
  Instant& forgiven_at = forgiven_at_[attempt_key(peer, who)];
  forgiven_at = std::max(forgiven_at, now) + kForgivenessInterval;
  return refuse_discreetly(
      peer, who ? "the password of " + name_for_log(who) + " is wrong" : "there is no such user");
}

}  // namespace baton::broker
