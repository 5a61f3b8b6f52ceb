#include "tests/security/vault.h"

#include <openssl/evp.h>

#include "base/base64.h"
#include "base/text.h"
#include "broker/support/scram.h"
#include "proto/kafka/access_messages.h"

namespace baton::test::security {
namespace {

std::string salted(const std::string& password, const std::string& salt, int iterations) {
  std::string key(32, '\0');
  PKCS5_PBKDF2_HMAC(password.data(), static_cast<int>(password.size()),
                    reinterpret_cast<const unsigned char*>(salt.data()), static_cast<int>(salt.size()),
                    iterations, EVP_sha256(), static_cast<int>(key.size()),
                    reinterpret_cast<unsigned char*>(key.data()));
  return key;
}

}  // namespace

SecurityOptions log_in_as(const Authority& authority, const std::string& user) {
  return {.ca_file = authority.certificate(),
          .user = user,
          .password = user == "admin" ? kAdminPassword : kPassword};
}

std::string add_user(Admin& admin, Needs rules, std::string name) {
  static int count = 0;
  if (name.empty()) name = "user-" + std::to_string(++count);
  admin.set_user(name, kPassword);
  for (Acl& rule : rules) rule.user = name;
  admin.create_acls(rules);
  return name;
}

void furnish(Admin& admin, const ProducerOptions& producer) {
  admin.create_topic({.name = "orders", .partitions = 1, .replicas = 1});
  Producer(producer).send({.topic = "orders", .value = "paid"}).get();
  admin.alter_consumer_group_offsets("billing", {{{"orders", 0}, {.offset = 0}}});
  admin.create_queue({"packing", {"orders"}});
  ProducerOptions teller = producer;
  teller.transactional_id = "teller";
  Producer(teller).init_transactions();
}

BrokerOptions Credentials::node(const Settings& settings) {
  BrokerOptions options = authority.secured_node();
  options.settings.merge(issuer.settings());
  options.settings["ssl.client.auth"] = "requested";
  options.settings["ssl.principal.mapping.rules"] = "RULE:^CN=([^,]*),O=staff$/$1/,DEFAULT";
  for (const auto& [name, value] : settings) options.settings[name] = value;
  return options;
}

const Authority::Issued& Credentials::certificate_of(const std::string& user) {
  if (!certificates.contains(user)) certificates[user] = authority.issue_to("/O=staff/CN=" + user);
  return certificates[user];
}

kafka::SaslAuthenticateResponse token_log_in(RawClient& client, const std::string& token) {
  REQUIRE(client.call(kafka::SaslHandshakeRequest{"OAUTHBEARER"}).error_code == ErrorCode::kNone);
  return client.call(kafka::SaslAuthenticateRequest{"n,,\1auth=Bearer " + token + "\1\1"});
}

Vault::Vault(const Settings& settings) : broker(node(settings)) {
  furnish(admin, options_of<ProducerOptions>("admin"));
}

ErrorCode scram_log_in(RawClient& client, const std::string& user, const std::string& password) {
  using broker::hmac;
  constexpr auto kHash = broker::Hash::kSha256;
  REQUIRE(client.call(kafka::SaslHandshakeRequest{"SCRAM-SHA-256"}).error_code == ErrorCode::kNone);
  const std::string first = "n=" + user + ",r=nonce";
  const std::string challenge = client.call(kafka::SaslAuthenticateRequest{"n,," + first}).auth_bytes;
  const std::vector<std::string_view> fields = split_list(challenge);
  const std::string key = salted(password, from_base64(fields.at(1).substr(2)).value(),
                                 std::stoi(std::string(fields.at(2).substr(2))));

  const std::string last = fmt::format("c=biws,{}", fields.at(0));
  std::string proof = hmac(kHash, key, "Client Key");
  const std::string signature =
      hmac(kHash, broker::digest(kHash, proof), fmt::format("{},{},{}", first, challenge, last));
  for (std::size_t i = 0; i < proof.size(); ++i) proof[i] = static_cast<char>(proof[i] ^ signature[i]);
  return client.call(kafka::SaslAuthenticateRequest{last + ",p=" + to_base64(proof)}).error_code;
}

}  // namespace baton::test::security
