#include <array>
#include <map>

#include "base/server/gather.h"
#include "base/text.h"
#include "broker/api/topics_api.h"
#include "broker/http/api_json.h"
#include "broker/http/api_pages.h"
#include "broker/http/receipts.h"
#include "broker/queues/requests.h"

namespace baton::broker::http_door {
namespace {

constexpr std::size_t kMaxAcknowledgements = 1000;
// An acknowledgement is answered once it is durable, which waits for a failover of the queue's state.
constexpr Millis kAcknowledgementWait{10'000};

// One acknowledgement as it was sent, before its topic is looked up.
struct Settlement {
  Receipt receipt;
  v1::Acknowledgement details;
};

Result<Settlement> read_settlement(const json::Input& given) {
  // In the order of v1::Acknowledgement::Type.
  constexpr std::array<std::string_view, 4> kTypes{"accept", "release", "reject", "renew"};
  BATON_ASSIGN(const json::Members members,
               json::Members::of(given, {"receipt", "type", "delay_ms", "reason"}));
  BATON_ASSIGN(const auto text, members.text("receipt"));
  BATON_ASSIGN(const auto type, members.text("type"));
  BATON_ASSIGN(const auto delay, members.integer("delay_ms", {0, Acknowledgement::kMaxDelay.count()}));
  BATON_ASSIGN(const auto reason, members.text("reason"));
  const std::optional<Receipt> receipt = Receipt::parse(text.value_or(""));
  if (!receipt)
    return fail(ErrorCode::kInvalidRequest, "{} is not the receipt of a job", quote(text.value_or("")));
  const auto* known = std::ranges::find(kTypes, type.value_or(""));
  if (known == kTypes.end())
    return fail(ErrorCode::kInvalidRequest, "'type' must be accept, release, reject or renew");

  Settlement settlement{*receipt};
  settlement.details.set_type(
      static_cast<v1::Acknowledgement::Type>(v1::Acknowledgement::TYPE_ACCEPT + (known - kTypes.begin())));
  if (delay) settlement.details.set_delay_ms(*delay);
  settlement.details.set_reason(reason.value_or(""));
  return settlement;
}

Result<std::vector<Settlement>> read_settlements(const Visit& visit) {
  if (!is_utf8(visit.name)) return fail(ErrorCode::kInvalidRequest, "a queue's name is UTF-8");
  BATON_ASSIGN(const json::Input body, parse_body(visit.request));
  BATON_ASSIGN(const json::Members members, json::Members::of(body, {"acknowledgements"}));
  BATON_ASSIGN(const auto listed, members.array("acknowledgements", kMaxAcknowledgements));
  if (listed.empty()) return fail(ErrorCode::kInvalidRequest, "'acknowledgements' must have at least one");
  std::vector<Settlement> settlements;
  for (const json::Input& each : listed) {
    BATON_ASSIGN(Settlement read,
                 json::within("acknowledgement", settlements.size() + 1, read_settlement(each)));
    settlements.push_back(std::move(read));
  }
  return settlements;
}

// What one worker tells one leader, and where each part was in the client's request.
struct Errand {
  v1::WorkRequest request;
  std::vector<std::size_t> places{};
};
using Errands = std::map<std::pair<NodeId, Uuid>, Errand>;

Status add_to_errand(const Visit& visit, const Settlement& settlement, std::size_t place, Errands& errands) {
  const Receipt& receipt = settlement.receipt;
  BATON_ASSIGN(const TopicPtr topic, visit.api.topics().find(receipt.topic_id));
  BATON_TRY(check_partition(*topic, receipt.partition));
  const NodeId leader = visit.api.roster()->working_leader(topic->partition(receipt.partition));
  if (leader == kNoNode) return fail(ErrorCode::kLeaderNotAvailable, "the job's partition has no leader");
  Errand& errand =
      errands.try_emplace({leader, receipt.worker}, Errand{detached_request(visit.name, receipt.worker)})
          .first->second;
  (*errand.request.add_acknowledgements() = acknowledgement_of(receipt, topic->name))
      .MergeFrom(settlement.details);
  errand.places.push_back(place);
  return {};
}

Result<json::Output> outcome_at(const Result<v1::WorkResponse>& response, int index) {
  BATON_TRY(response);
  if (index >= response->acknowledged_size())
    return fail(ErrorCode::kUnknownServerError, "the leader's answer is incomplete");
  const Status outcome = status_in(response->acknowledged(index));
  if (!outcome && outcome.error().code == ErrorCode::kInvalidRecordState)
    return fail(outcome.error().code, "the receipt may be stale: {}", outcome.error().message);
  BATON_TRY(outcome);
  return json::Output::object();
}

}  // namespace

void acknowledge_jobs(const Visit& visit, Reply done) {
  const Result<std::vector<Settlement>> settlements = read_settlements(visit);
  if (!settlements) return done(std::unexpected(settlements.error()));
  Errands errands;
  Each<json::Output> outcomes(settlements->size());
  for (std::size_t place = 0; place < outcomes.size(); ++place) {
    if (const Status added = add_to_errand(visit, (*settlements)[place], place, errands); !added)
      outcomes[place] = std::unexpected(added.error());
  }

  const auto send = [&visit](const auto& errand, Callback<NodeReply> answered) {
    visit.ask(errand.first.first, errand.second.request, kAcknowledgementWait, std::move(answered));
  };
  gather<NodeReply>(errands, send,
                    [errands, outcomes = std::move(outcomes),
                     done = std::move(done)](const std::vector<NodeReply>& replies) mutable {
                      for (auto reply = replies.begin(); const auto& [to, errand] : errands) {
                        const Result<v1::WorkResponse> response = take_response<v1::WorkResponse>(*reply++);
                        for (int index = 0; const std::size_t place : errand.places)
                          outcomes[place] = outcome_at(response, index++);
                      }
                      done(response_of_parts("acknowledgement", std::move(outcomes)));
                    });
}

}  // namespace baton::broker::http_door
