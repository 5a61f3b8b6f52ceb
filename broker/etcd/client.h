#pragma once

#include <list>
#include <optional>
#include <string>
#include <vector>

#include "broker/etcd/transport.h"

namespace baton::broker::etcd {

struct Answer {
  Member member = 0;
  std::string body;
};

// How a request makes its way round the members.
struct Route {
  // Nothing for the member that is known to work.
  std::optional<Member> first;
  // How long a try may be silent before the next member is asked as well.
  Millis patience{500};
  // Before the first try.
  Millis delay{0};
  Instant deadline = steady_now() + std::chrono::seconds(5);
};

// Gets requests answered by whichever member can, and then sticks to that one. It belongs to `scheduler`,
// which is the transport's strand.
class Client {
 public:
  // `probe` is a linearizable read.
  Client(std::vector<std::string> endpoints, Request probe, Transport& transport, Scheduler& scheduler);

  // For a request that does no harm if carried out twice. The first answer or refusal counts.
  void ask(Request request, const Route& route, Callback<Result<Answer>> done);

  // For a request that must be carried out at most once; kRequestTimedOut leaves open whether it was. It goes
  // to a member that has just answered the probe, and that therefore has seen all earlier writes.
  void ask_once(Request request, const Route& route, Callback<Result<Answer>> done);

  // Fails the requests under way and all later ones, and closes the transport.
  void close();
  bool is_closed() const { return closed_; }

 private:
  struct Inquiry {
    Request request;
    Route route;
    Callback<Result<Answer>> done;
    std::vector<CallId> tries;
    std::vector<std::string> causes;  // For each member, why it has not answered.
    Scheduler::TimerId next_try = Scheduler::TimerId::kNone;
  };
  using Handle = std::list<Inquiry>::iterator;

  void try_next(Handle inquiry);
  void try_next_in(Millis delay, Handle inquiry);
  void on_reply(Handle inquiry, Member member, Result<std::string> reply);
  void conclude(Handle inquiry, Result<Answer> outcome);
  void send_once(Member member, const Request& request, Instant deadline, Callback<Result<Answer>> done);
  std::unexpected<Failure> unreachable(const Inquiry& inquiry) const;
  std::unexpected<Failure> explain(Member member, const Failure& failure) const;

  std::vector<std::string> endpoints_;
  Request probe_;
  Transport& transport_;
  Scheduler& scheduler_;
  std::list<Inquiry> inquiries_;
  Member preferred_ = 0;
  bool closed_ = false;
};

}  // namespace baton::broker::etcd
