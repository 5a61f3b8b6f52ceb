#include "broker/etcd/messages.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "etcd/etcd.pb.h"

namespace baton::broker::etcd {
namespace {

namespace wire = baton::etcd;

constexpr const char* kRangeMethod = "/etcdserverpb.KV/Range";

// etcd has no empty key. A zero byte is the lowest one, and as the end of a range stands for no end.
std::string or_zero_byte(std::string key) {
  if (key.empty()) key.push_back('\0');
  return key;
}

// The lowest key above all that start with `prefix`.
std::string end_of(std::string prefix) {
  while (prefix.ends_with('\xff')) prefix.pop_back();
  if (!prefix.empty()) ++prefix.back();
  return or_zero_byte(std::move(prefix));
}

template <typename Response>
Result<Response> parse(const std::string& body, ErrorCode if_malformed = ErrorCode::kBrokerNotAvailable) {
  Response response;
  if (!response.ParseFromString(body)) return fail(if_malformed, "etcd sent a malformed answer");
  return response;
}

Entry take_entry(wire::Pair& pair, const std::string& root) {
  pair.mutable_key()->erase(0, root.size());
  return {std::move(*pair.mutable_key()), std::move(*pair.mutable_value()), pair.revision()};
}

News::Kind kind_of(const wire::WatchResponse& response) {
  if (response.oldest_revision() != 0) return News::Kind::kCompacted;
  if (response.ended()) return News::Kind::kEnded;
  if (response.is_fragment()) return News::Kind::kFragment;
  return response.events().empty() && !response.started() ? News::Kind::kProgress : News::Kind::kChanges;
}

std::string lease_request(LeaseId lease) {
  wire::LeaseRequest request;
  request.set_lease(std::to_underlying(lease));
  return request.SerializeAsString();
}

}  // namespace

Request Messages::probe() const {
  wire::RangeRequest request;
  request.set_first_key(or_zero_byte(root_));
  return {kRangeMethod, request.SerializeAsString()};
}

Request Messages::range(const std::string& prefix, const std::string& first_key, Revision revision,
                        std::int64_t max_entries) const {
  wire::RangeRequest request;
  request.set_first_key(or_zero_byte(root_ + first_key));
  request.set_end_key(end_of(root_ + prefix));
  request.set_revision(revision);
  request.set_max_pairs(max_entries);
  return {kRangeMethod, request.SerializeAsString()};
}

Result<Page> Messages::parse_page(const std::string& body) const {
  BATON_ASSIGN(auto response, parse<wire::RangeResponse>(body));
  Page page{.position = {response.header().cluster_id(), response.header().revision()},
            .has_more = response.has_more() && !response.pairs().empty()};
  for (wire::Pair& pair : *response.mutable_pairs()) page.entries.push_back(take_entry(pair, root_));
  return page;
}

Request Messages::transaction(const MetadataTxn& transaction) const {
  wire::TxnRequest request;
  for (const MetadataTxn::Guard& guard : transaction.guards) {
    wire::TxnRequest::Guard& added = *request.add_guards();
    added.set_subject(wire::TxnRequest::Guard::SUBJECT_REVISION);
    added.set_key(root_ + guard.key);
    added.set_revision(guard.revision);
  }
  for (const MetadataTxn::Write& write : transaction.writes) {
    if (!write.value) {
      request.add_writes()->mutable_erase()->set_key(root_ + write.key);
      continue;
    }
    wire::TxnRequest::Put& put = *request.add_writes()->mutable_put();
    put.set_key(root_ + write.key);
    put.set_value(*write.value);
    put.set_lease(std::to_underlying(write.lease));
  }
  return {"/etcdserverpb.KV/Txn", request.SerializeAsString()};
}

Result<std::optional<Revision>> Messages::parse_commit(const std::string& body) {
  BATON_ASSIGN(const auto response, parse<wire::TxnResponse>(body, ErrorCode::kRequestTimedOut));
  if (!response.guards_held()) return std::nullopt;
  return response.header().revision();
}

Request Messages::watch(const std::string& prefix, Revision first_revision) const {
  wire::WatchRequest request;
  wire::WatchRequest::Start& start = *request.mutable_start();
  start.set_first_key(or_zero_byte(root_ + prefix));
  start.set_end_key(end_of(root_ + prefix));
  start.set_first_revision(std::max<Revision>(first_revision, 1));
  start.set_report_progress(true);
  start.set_allow_fragments(true);
  return {"/etcdserverpb.Watch/Watch", request.SerializeAsString()};
}

Result<News> Messages::parse_news(const std::string& body) const {
  BATON_ASSIGN(auto response, parse<wire::WatchResponse>(body));
  News news{.kind = kind_of(response), .revision = response.header().revision()};
  for (wire::WatchResponse::Event& event : *response.mutable_events()) {
    Entry& change = news.changes.emplace_back(take_entry(*event.mutable_pair(), root_));
    if (event.kind() == wire::WatchResponse::Event::KIND_ERASE) change.value.reset();
  }
  return news;
}

Request Messages::grant(Millis time_to_live) {
  wire::GrantRequest request;
  request.set_seconds(std::chrono::ceil<std::chrono::seconds>(time_to_live).count());
  return {"/etcdserverpb.Lease/LeaseGrant", request.SerializeAsString()};
}

Result<Lease> Messages::parse_grant(const std::string& body) {
  BATON_ASSIGN(const auto response, parse<wire::LeaseResponse>(body));
  return Lease{LeaseId{response.lease()}, std::chrono::seconds(response.seconds())};
}

Request Messages::renewal(LeaseId lease) {
  return {"/etcdserverpb.Lease/LeaseKeepAlive", lease_request(lease)};
}

Result<bool> Messages::parse_renewal(const std::string& body) {
  BATON_ASSIGN(const auto response, parse<wire::LeaseResponse>(body));
  return response.seconds() > 0;
}

Request Messages::revocation(LeaseId lease) {
  return {"/etcdserverpb.Lease/LeaseRevoke", lease_request(lease)};
}

bool Messages::is_unknown_lease(const Failure& failure) {
  return failure.message.ends_with("requested lease not found");
}

Request Messages::alarm_list() { return {"/etcdserverpb.Maintenance/Alarm", ""}; }

Result<std::vector<std::string>> Messages::parse_alarms(const std::string& body) {
  BATON_ASSIGN(const auto response, parse<wire::AlarmResponse>(body));
  std::set<std::string> names;
  for (const wire::AlarmResponse::Alarm& alarm : response.alarms())
    names.insert(alarm.kind() == 1 ? "NOSPACE" : "CORRUPT");
  return std::vector(names.begin(), names.end());
}

Request Messages::log_in(const UserAndPassword& account) {
  wire::LogInRequest request;
  request.set_user(printable(account.user));
  request.set_password(account.password);
  return {"/etcdserverpb.Auth/Authenticate", request.SerializeAsString()};
}

Result<std::string> Messages::parse_token(const std::string& body) {
  BATON_ASSIGN(const auto response, parse<wire::LogInResponse>(body));
  return response.token();
}

}  // namespace baton::broker::etcd
