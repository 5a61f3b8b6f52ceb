#include "broker/etcd/client.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace baton::broker::etcd {
namespace {

// After every member has been tried.
constexpr Millis kPauseBetweenRounds{50};
// However long it took to find a member, a request that cannot be repeated gets this long to be answered.
constexpr Millis kShortestSingleTry{2'000};

bool is_refusal(const Failure& failure) {
  return failure.code != ErrorCode::kBrokerNotAvailable && failure.code != ErrorCode::kRequestTimedOut;
}

std::unexpected<Failure> closed() {
  return fail(ErrorCode::kBrokerNotAvailable, "the connection to etcd is closed for shutdown");
}

}  // namespace

Client::Client(std::vector<std::string> endpoints, Request probe, Transport& transport, Scheduler& scheduler)
    : endpoints_(std::move(endpoints)),
      probe_(std::move(probe)),
      transport_(transport),
      scheduler_(scheduler) {
  BATON_CHECK(!endpoints_.empty());
}

void Client::ask(Request request, const Route& route, Callback<Result<Answer>> done) {
  if (closed_) return done(closed());
  const auto inquiry = inquiries_.insert(inquiries_.end(), {std::move(request), route, std::move(done)});
  inquiry->route.first = route.first.value_or(preferred_);
  inquiry->causes.resize(endpoints_.size(), "no answer");
  try_next_in(route.delay, inquiry);
}

void Client::ask_once(Request request, const Route& route, Callback<Result<Answer>> done) {
  ask(probe_, route,
      [this, request = std::move(request), deadline = route.deadline,
       done = std::move(done)](Result<Answer> probed) mutable {
        if (!probed) return done(std::move(probed));
        send_once(probed->member, request, deadline, std::move(done));
      });
}

void Client::close() {
  closed_ = true;
  while (!inquiries_.empty()) conclude(inquiries_.begin(), closed());
  transport_.close();
}

void Client::try_next(Handle inquiry) {
  const Route& route = inquiry->route;
  if (scheduler_.now() >= route.deadline) return conclude(inquiry, unreachable(*inquiry));
  const Member member = (*route.first + inquiry->tries.size()) % endpoints_.size();
  // Outlasts the inquiry, so that running out of time does not replace a better cause.
  const Instant try_deadline = route.deadline + route.patience;
  inquiry->tries.push_back(transport_.call(
      member, inquiry->request, try_deadline,
      [this, inquiry, member](Result<std::string> reply) { on_reply(inquiry, member, std::move(reply)); }));
  try_next_in(route.patience, inquiry);
}

void Client::try_next_in(Millis delay, Handle inquiry) {
  scheduler_.cancel(inquiry->next_try);
  inquiry->next_try = scheduler_.post_at(std::min(scheduler_.now() + delay, inquiry->route.deadline),
                                         [this, inquiry] { try_next(inquiry); });
}

void Client::on_reply(Handle inquiry, Member member, Result<std::string> reply) {
  if (reply) {
    if (member != inquiry->route.first) preferred_ = member;
    return conclude(inquiry, Answer{member, std::move(*reply)});
  }
  if (is_refusal(reply.error())) return conclude(inquiry, explain(member, reply.error()));
  inquiry->causes[member] = std::move(reply.error().message);
  try_next_in(inquiry->tries.size() % endpoints_.size() == 0 ? kPauseBetweenRounds : Millis{0}, inquiry);
}

void Client::conclude(Handle inquiry, Result<Answer> outcome) {
  scheduler_.cancel(inquiry->next_try);
  for (const CallId call : inquiry->tries) transport_.cancel(call);
  Callback<Result<Answer>> done = std::move(inquiry->done);
  inquiries_.erase(inquiry);
  done(std::move(outcome));
}

void Client::send_once(Member member, const Request& request, Instant deadline,
                       Callback<Result<Answer>> done) {
  const Instant try_deadline = std::max(deadline, scheduler_.now() + kShortestSingleTry);
  auto on_outcome = [this, member, request = request, deadline,
                     done = std::move(done)](Result<std::string> reply) mutable {
    if (reply) return done(Answer{member, std::move(*reply)});
    if (reply.error().code != ErrorCode::kBrokerNotAvailable ||
        scheduler_.now() + kShortestSingleTry >= deadline) {
      return done(explain(member, reply.error()));
    }
    const Route again{
        .first = (member + 1) % endpoints_.size(), .delay = kPauseBetweenRounds, .deadline = deadline};
    ask_once(std::move(request), again, std::move(done));
  };
  transport_.call(member, request, try_deadline, std::move(on_outcome));
}

std::unexpected<Failure> Client::unreachable(const Inquiry& inquiry) const {
  std::string members;
  for (Member member = 0; member < endpoints_.size(); ++member) {
    members += fmt::format("{}{} ({})", member == 0 ? "" : ", ", printable(endpoints_[member]),
                           inquiry.causes[member]);
  }
  return fail(ErrorCode::kBrokerNotAvailable, "cannot reach etcd at {}", members);
}

std::unexpected<Failure> Client::explain(Member member, const Failure& failure) const {
  const bool is_open = failure.code == ErrorCode::kRequestTimedOut;
  return fail(failure.code, "etcd at {} {}: {}", printable(endpoints_[member]),
              is_open ? "may or may not have stored the change" : "refused the request", failure.message);
}

}  // namespace baton::broker::etcd
