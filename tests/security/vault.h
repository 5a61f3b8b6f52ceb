#pragma once

#include <baton/baton.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "proto/kafka/access_messages.h"
#include "tests/support/authority.h"
#include "tests/support/catch.h"
#include "tests/support/kafka/raw_client.h"
#include "tests/support/sdk/sdk_support.h"
#include "tests/support/token_issuer.h"

namespace baton::test::security {

using Needs = std::vector<Acl>;

inline const std::string kPassword = "open, sesame = \"ünï\"";
// With this, RawClient can reach the Kafka door.
inline const Settings kPlainKafka{{"kafka.plaintext.listeners", "default"}};

// Rules without a user.
inline Acl on_topic(AclOperation operation, std::string name = "orders") {
  return {.name = std::move(name), .operation = operation};
}
inline Acl on_group(AclOperation operation, std::string name = "billing") {
  return {.resource_type = ResourceType::kGroup, .name = std::move(name), .operation = operation};
}
inline Acl on_queue(AclOperation operation) { return on_group(operation, "packing"); }
inline Acl on_id(AclOperation operation) {
  return {.resource_type = ResourceType::kTransactionalId, .name = "teller", .operation = operation};
}
inline Acl on_cluster(AclOperation operation) {
  return {.resource_type = ResourceType::kCluster, .name = kClusterResource, .operation = operation};
}

SecurityOptions log_in_as(const Authority& authority, const std::string& user);

// Creates a user with kPassword and exactly these rules, and returns its name.
std::string add_user(Admin& admin, Needs rules, std::string name = "");

// The topic "orders" with one record, the group "billing" with a commit in it, the queue "packing" on it,
// and the transactional id "teller".
void furnish(Admin& admin, const ProducerOptions& producer);

enum class Way : std::uint8_t { kPassword, kCertificate, kToken };

// What lets any user log in by certificate or by token too.
struct Credentials {
  // With `settings` on top.
  BrokerOptions node(const Settings& settings = {});
  const Authority::Issued& certificate_of(const std::string& user);

  Authority authority;
  TokenIssuer issuer;
  std::map<std::string, Authority::Issued> certificates;
};

// A furnished node with TLS and authentication.
struct Vault : Credentials {
  explicit Vault(const Settings& settings = {});

  template <typename Options>
  Options options_of(const std::string& user) const {
    return {.brokers = {broker.address()},
            .log = [](LogLevel, std::string_view) {},
            .security = log_in_as(authority, user)};
  }

  BrokerProcess broker;
  Admin admin{options_of<AdminOptions>("admin")};
};

// By SCRAM-SHA-256. Returns the broker's verdict.
ErrorCode scram_log_in(RawClient& client, const std::string& user, const std::string& password = kPassword);

// By OAUTHBEARER, also for a connection that has logged in before.
kafka::SaslAuthenticateResponse token_log_in(RawClient& client, const std::string& token);

using sdk::error_from;

}  // namespace baton::test::security
