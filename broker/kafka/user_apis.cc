#include <map>

#include "base/text.h"
#include "broker/api/access_api.h"
#include "broker/kafka/apis.h"
#include "proto/kafka/user_messages.h"

namespace baton::broker::kafka_door {
namespace {

constexpr std::int8_t kSha256Mechanism = 1;
constexpr std::int8_t kSha512Mechanism = 2;

kafka::DescribeUserScramCredentialsResult describe_user(const CredentialListing& listing,
                                                        const std::string& name, bool is_repeated) {
  kafka::DescribeUserScramCredentialsResult result{.user = name};
  if (is_repeated)
    return with_outcome(
        result, Status(fail(ErrorCode::kDuplicateResource, "the request names user {} twice", quote(name))));
  if (!listing.contains(name))
    return with_outcome(result,
                        Status(fail(ErrorCode::kResourceNotFound, "there is no user {}", quote(name))));
  for (const auto& [hash, iterations] : listing.at(name))
    result.credential_infos.push_back(
        {hash == Hash::kSha256 ? kSha256Mechanism : kSha512Mechanism, iterations});
  return result;
}

void describe_credentials(const Api& api, kafka::DescribeUserScramCredentialsRequest& request,
                          Reply<kafka::DescribeUserScramCredentialsResponse> reply) {
  std::vector<kafka::UserName> users = std::move(request.users).value_or(std::vector<kafka::UserName>());
  auto repeated = drop_repeats(users, &kafka::UserName::name);
  api.access().list_credentials(
      [reply, users = std::move(users), repeated = std::move(repeated)](Result<CredentialListing> listing) {
        // kafka-configs asks this whenever it shows a user's quotas, also of a node that has no users.
        if (!listing && listing.error().code == ErrorCode::kSecurityDisabled) listing = CredentialListing();
        kafka::DescribeUserScramCredentialsResponse response;
        if (!listing) return reply(with_outcome(response, listing));
        for (const kafka::UserName& user : users)
          response.results.push_back(describe_user(*listing, user.name, repeated.contains(user.name)));
        if (users.empty()) {
          for (const auto& [name, credentials] : *listing)
            response.results.push_back(describe_user(*listing, name, false));
        }
        reply(response);
      });
}

void add_credential_change(Result<CredentialChanges>& changes, std::int8_t mechanism,
                           std::optional<SaltedPassword> password) {
  if (!changes) return;
  if (mechanism != kSha256Mechanism && mechanism != kSha512Mechanism) {
    changes = fail(ErrorCode::kUnsupportedSaslMechanism, "{} is no SCRAM mechanism", mechanism);
  } else if (!changes
                  ->emplace(mechanism == kSha256Mechanism ? Hash::kSha256 : Hash::kSha512,
                            std::move(password))
                  .second) {
    changes = fail(ErrorCode::kDuplicateResource, "the request changes one credential twice");
  }
}

void alter_credentials(const Api& api, kafka::AlterUserScramCredentialsRequest& request,
                       Reply<kafka::AlterUserScramCredentialsResponse> reply) {
  std::map<std::string, Result<CredentialChanges>> by_user;
  for (const kafka::ScramCredentialDeletion& each : request.deletions)
    add_credential_change(by_user[each.name], each.mechanism, std::nullopt);
  for (const kafka::ScramCredentialUpsertion& each : request.upsertions)
    add_credential_change(by_user[each.name], each.mechanism,
                          SaltedPassword{each.salt, each.iterations, each.salted_password});
  std::vector<std::pair<std::string, Result<CredentialChanges>>> users(by_user.begin(), by_user.end());
  const auto alter = [&](const auto& user, Callback<kafka::AlterUserScramCredentialsResult> done) {
    const auto& [name, changes] = user;
    Callback<Status> report = report_to(std::move(done), {.user = name});
    changes ? api.access().alter_credentials(name, *changes, std::move(report))
            : report(std::unexpected(changes.error()));
  };
  answer_each(users, reply, &kafka::AlterUserScramCredentialsResponse::results, alter);
}

}  // namespace

void add_user_apis(Routes& routes) {
  routes.add(describe_credentials);
  routes.add(alter_credentials);
}

}  // namespace baton::broker::kafka_door
