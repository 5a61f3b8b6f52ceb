#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "base/server/strand.h"
#include "base/server/work_queue.h"
#include "broker/access/certificate_names.h"
#include "broker/access/rights.h"
#include "broker/access/token_verifier.h"
#include "broker/metadata/access_table.h"
#include "broker/settings/listener.h"
#include "broker/settings/security_settings.h"

namespace baton::broker {

// Tells who a client is, for every door. Thread-safe, and no call blocks.
//
// A log-in fails with kSaslAuthenticationFailed, whose message does not tell a wrong name from a wrong
// password. The log does.
class Authenticator {
 public:
  // One SCRAM log-in, between its two steps.
  struct Challenge {
    ScramExchange exchange;
    std::optional<Principal> who;
    Credential credential;
    std::string message;
  };

  struct Proven {
    Rights rights;
    std::string message;
  };

  // The references must outlive it.
  Authenticator(const SecuritySettings& settings, const AccessTable& table, Scheduler& threads);

  bool is_on() const { return settings_.authentication; }
  bool takes_tokens() const { return tokens_.has_value(); }
  bool takes_certificates() const { return !settings_.identity.mapping.is_empty(); }
  // What this node sends to others as its `authorization`. Empty without authentication.
  const std::string& node_authorization() const { return node_authorization_; }

  // `peer` is the client's end of the connection. A connection that repeats a password is answered before the
  // call returns, and any other on another thread.
  void log_in(const HostPort& peer, UserAndPassword given, Callback<Result<Rights>> done);
  // The same for a JSON Web Token. Its failures name their causes.
  void log_in_by_token(const HostPort& peer, const std::string& token, Callback<Result<Rights>> done);
  // By the value of an `authorization` header; or if that is empty, by the client's certificate, if it has
  // one.
  void log_in_by_header(const HostPort& peer, std::string_view header, const std::string& certificate,
                        Callback<Result<Rights>> done);
  // `certificate` is in PEM form, and TLS has verified it. A failure is not logged, since the client may yet
  // log in another way.
  Result<Rights> identify(const HostPort& peer, const std::string& certificate);

  Result<Challenge> begin_scram(const HostPort& peer, Hash hash, std::string_view client_first);
  Result<Proven> finish_scram(const HostPort& peer, const Challenge& challenge,
                              std::string_view client_final);

  // For a node that calls on behalf of its console's user. Only nodes may.
  Result<Rights> act_for(const Rights& caller, const std::string& user, const std::string& host,
                         bool is_external) const;

 private:
  // An unknown user has no principal, and a credential that nothing fits.
  struct Account {
    std::optional<Principal> who;
    Credential credential;
  };

  struct Verified {
    std::string fingerprint;  // A keyed hash of the password.
    Rights rights;
  };

  // Without a `hash`, it is for a password that is sent whole. A user without keys for it counts as unknown.
  Account find_account(const std::string& user, const std::string& host,
                       std::optional<Hash> hash = std::nullopt) const;
  Result<Rights> rights_of_external(const std::string& name, const std::string& host,
                                    Instant expires_at = Instant::max()) const;
  Status check_attempts(const HostPort& peer, const std::optional<Principal>& who);
  std::unexpected<Failure> note_failure(const HostPort& peer, const std::optional<Principal>& who);
  Result<Rights> verify(const HostPort& peer, const UserAndPassword& given);
  std::string fingerprint_of(const UserAndPassword& given) const;
  std::optional<Rights> recall(const HostPort& peer, const UserAndPassword& given);

  const SecuritySettings& settings_;
  const AccessTable& table_;
  const std::string own_key_ = random_bytes(32);
  const std::string node_secret_;
  const std::string node_authorization_;
  const Credential admin_;
  CertificateNames certificates_{settings_.identity.mapping};
  std::optional<TokenVerifier> tokens_;

  std::mutex mutex_;
  // By connection and user.
  std::unordered_map<std::string, Verified> verified_;
  // For each address and user with failures, when they will all be forgiven.
  std::map<std::pair<std::string, std::string>, Instant> forgiven_at_;

  // However many passwords strangers send, checking them takes one thread.
  Strand strand_;
  WorkQueue hashing_{strand_};
};

// Logs a log-in that failed before it came to a password.
std::unexpected<Failure> refuse_log_in(const HostPort& peer, std::string_view cause);

}  // namespace baton::broker
