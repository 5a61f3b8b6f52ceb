#include "client/consumer/member_stream.h"

#include <algorithm>
#include <utility>

#include "client/net/cluster.h"
#include "client/net/rpc.h"

namespace baton::client {

MemberStream::MemberStream(Context& context, Handlers handlers)
    : context_(context), handlers_(std::move(handlers)) {
  find_coordinator();
}

void MemberStream::find_coordinator() {
  v1::FindCoordinatorRequest request;
  request.set_group(context_.options.group);
  auto on_found = [this](const Result<v1::FindCoordinatorResponse>& response) {
    if (const Status status = outcome_of(response); !status) return on_failure(status.error());
    open({response->node().id(), response->node().address()});
  };
  connecting_ =
      context_.cluster.call_any(rpc::kFindCoordinator, std::move(request), kNever, context_.step(on_found));
}

void MemberStream::open(Node coordinator) {
  coordinator_ = std::move(coordinator);
  stream_ = context_.cluster.transport().open(
      coordinator_, rpc::kParticipate,
      {.on_response = context_.step([this](v1::ParticipateResponse& response) { on_response(response); }),
       .on_end = context_.step([this](const Failure& failure) { on_failure(failure); })});
  silent_since_.reset();
  session_.open_stream();
  handlers_.on_opened();
}

std::int64_t MemberStream::write(v1::ParticipateRequest& request) {
  const Instant now = steady_now();
  if (!silent_since_) silent_since_ = now;
  request.set_token(session_.send(now));
  stream_.write(request);
  return request.token();
}

void MemberStream::keep_alive() {
  if (!is_open()) return;
  const Directory& directory = context_.cluster.directory();
  if (directory.is_cluster() && !directory.is_live(coordinator_)) return on_failure(gone(coordinator_));
  const Millis longest_wait =
      std::min(context_.options.request_timeout, context_.options.session_timeout / 2);
  if (silent_since_ && steady_now() - *silent_since_ > longest_wait) {
    return on_failure({ErrorCode::kRequestTimedOut, "no answer from " + describe(coordinator_)});
  }
  v1::ParticipateRequest heartbeat;
  write(heartbeat);
}

void MemberStream::on_response(const v1::ParticipateResponse& response) {
  if (const Status status = status_of(response); !status) return on_failure(status.error());
  backoff_.reset();
  silent_since_.reset();
  session_.receive(response.token());
  context_.state.owned_until = session_.renewed_at() + context_.options.session_timeout;
  // A copy, since it may destroy this object.
  const auto handler = handlers_.on_response;
  handler(response);
}

void MemberStream::on_failure(const Failure& failure) {
  stream_.close();
  if (!Cluster::is_worth_retrying(failure)) return std::exchange(handlers_.on_refused, nullptr)(failure);
  context_.cluster.warn_retrying(failure);
  context_.cluster.ask_elsewhere();
  connecting_ = context_.loop().after(backoff_.next(), [this] { find_coordinator(); });
}

}  // namespace baton::client
