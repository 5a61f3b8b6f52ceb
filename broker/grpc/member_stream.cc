#include <deque>

#include "broker/api/groups_api.h"
#include "broker/grpc/group_convert.h"
#include "broker/grpc/methods.h"

namespace baton::broker::grpc_door {
namespace {

using coordinator::Notice;
using coordinator::Outcomes;

// Requests whose answers have not been written. News is bounded too: there is no more until the member
// answers.
constexpr std::size_t kMaxPendingMemberRequests = 1000;

coordinator::Tenure decode_tenure(const v1::Tenure& tenure) { return {decode_where(tenure), tenure.epoch()}; }

coordinator::Attachment decode_attachment(const v1::Attachment& attachment, std::string host) {
  coordinator::Attachment decoded{.instance_id = attachment.instance_id(),
                                  .client_id = attachment.client_id(),
                                  .client_host = std::move(host),
                                  .session_timeout = Millis(attachment.session_timeout_ms()),
                                  .rebalance_timeout = Millis(attachment.rebalance_timeout_ms()),
                                  .has_joined = attachment.has_joined(),
                                  .number = attachment.number()};
  for (const v1::Tenure& tenure : attachment.held()) decoded.held.push_back(decode_tenure(tenure));
  return decoded;
}

coordinator::Parting decode_parting(v1::ParticipateRequest::Parting parting) {
  if (parting == v1::ParticipateRequest::PARTING_NONE) return coordinator::Parting::kNone;
  return parting == v1::ParticipateRequest::PARTING_MAY_RETURN ? coordinator::Parting::kPark
                                                               : coordinator::Parting::kLeave;
}

// All but who is calling.
coordinator::MemberReport decode_report(const v1::ParticipateRequest& request) {
  coordinator::MemberReport report{.parting = decode_parting(request.parting()), .reason = request.reason()};
  if (request.has_subscription()) {
    const v1::Subscription& wanted = request.subscription();
    report.requested = {std::vector(wanted.topics().begin(), wanted.topics().end()), wanted.pattern(),
                        wanted.assignor()};
  }
  for (const v1::Release& release : request.releases()) {
    report.releases.push_back({decode_tenure(release.tenure())});
    if (release.has_commit()) report.releases.back().commit = decode_commit(release.commit());
  }
  return report;
}

v1::ParticipateResponse encode_notice(const Result<Notice>& notice) {
  v1::ParticipateResponse response;
  if (report_failure(notice, response)) return response;
  for (const coordinator::Grant& grant : notice->grants) {
    v1::Grant& out = *response.add_grants();
    encode_offset(grant.start, *out.mutable_start());
    out.mutable_start()->set_topic_id(std::string(grant.topic_id.raw()));
    out.set_epoch(grant.epoch);
  }
  for (const coordinator::Tenure& tenure : notice->revocations) {
    v1::Tenure& out = *response.add_revocations();
    encode_where(tenure.where, out);
    out.set_epoch(tenure.epoch);
  }
  response.set_idle(notice->is_idle);
  return response;
}

v1::ParticipateResponse encode_answer(std::int64_t token, const Result<Outcomes>& outcomes) {
  v1::ParticipateResponse response;
  response.set_token(token);
  if (report_failure(outcomes, response)) return response;
  for (const Status& outcome : *outcomes) report_failure(outcome, *response.add_releases());
  return response;
}

class MemberStream final : public StreamHandler, public std::enable_shared_from_this<MemberStream> {
 public:
  explicit MemberStream(StreamCall& call) : api_(call.api()), call_(call) {}
  ~MemberStream() override {
    if (link_) api_.groups().detach(std::move(group_id_), std::move(member_id_), std::move(link_));
  }

  void take(std::unique_ptr<Message> message, std::size_t /*size_bytes*/) override {
    const auto& request = static_cast<const v1::ParticipateRequest&>(*message);
    if (has_failed_) return;
    ++pending_count_;
    if (request.token() == 0 || request.has_attachment() == (link_ != nullptr)) {
      return queue(encode_answer(request.token(),
                                 fail(ErrorCode::kInvalidRequest,
                                      "every request needs a token, and the first alone an attachment")));
    }
    coordinator::MemberReport report = decode_report(request);
    if (request.has_attachment()) {
      group_id_ = request.attachment().group();
      member_id_ = request.attachment().member_id();
      link_ = std::make_shared<Link>(weak_from_this(), call_.loop());
      report.attachment = decode_attachment(request.attachment(), call_.peer_host());
    }
    report.group_id = group_id_;
    report.member_id = member_id_;
    report.link = link_;
    api_.groups().submit(
        std::move(report), [link = link_, token = request.token()](Result<Outcomes> outcomes) {
          link->respond([token, outcomes = std::move(outcomes)] { return encode_answer(token, outcomes); });
        });
  }

  void advance() override {
    if (!responses_.empty() && call_.can_write()) {
      call_.write(responses_.front());
      if (responses_.front().token() != 0) --pending_count_;
      responses_.pop_front();
    }
    if (!has_failed_ && pending_count_ < kMaxPendingMemberRequests) call_.read();
    const bool is_over = has_failed_ || (call_.requests_ended() && pending_count_ == 0);
    if (is_over && responses_.empty() && call_.can_write()) call_.finish();
  }

 private:
  // The way from any thread to the stream, for as long as that lasts.
  class Link final : public coordinator::MemberLink {
   public:
    Link(std::weak_ptr<MemberStream> stream, std::shared_ptr<Executor> loop)
        : stream_(std::move(stream)), loop_(std::move(loop)) {}

    void send(Result<Notice> notice) override {
      respond([notice = std::move(notice)] { return encode_notice(notice); });
    }

    void respond(std::move_only_function<v1::ParticipateResponse()> encode) {
      loop_->post([weak = stream_, encode = std::move(encode)]() mutable {
        const auto stream = weak.lock();
        if (!stream) return;
        stream->queue(encode());
        stream->advance();
      });
    }

   private:
    const std::weak_ptr<MemberStream> stream_;
    const std::shared_ptr<Executor> loop_;
  };

  void queue(v1::ParticipateResponse response) {
    if (has_failed_) return;
    has_failed_ = response.has_error();
    responses_.push_back(std::move(response));
  }

  const Api api_;
  StreamCall& call_;
  std::string group_id_;
  std::string member_id_;
  std::shared_ptr<Link> link_;  // From the attachment on.
  std::deque<v1::ParticipateResponse> responses_;
  std::size_t pending_count_ = 0;
  bool has_failed_ = false;
};

}  // namespace

void add_member_stream(Routes& routes) {
  routes.add_stream<v1::ParticipateRequest>(
      [](StreamCall& call) { return std::make_shared<MemberStream>(call); });
}

}  // namespace baton::broker::grpc_door
