#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/credentials.h"
#include "base/result.h"
#include "base/server/strand.h"
#include "broker/rpc/rpc_queue.h"
#include "broker/settings/tls_source.h"

namespace grpc {
class Status;
}  // namespace grpc

namespace baton::broker::etcd {

// A position in the list of endpoints.
using Member = std::size_t;

enum class CallId : std::uint64_t { kNone = 0 };

struct Request {
  std::string method;
  std::string body;
};

// gRPC calls to single members of etcd, each of which must have a leader to accept one. A failure's code says
// what became of the request:
//
//   kBrokerNotAvailable   It was not carried out, but another try may succeed.
//   kRequestTimedOut      It may have been carried out, or may be yet.
//   kOffsetOutOfRange     It names a revision that etcd does not have.
//   kInvalidRequest       etcd refuses it.
//
// Call it on `strand`. Callbacks run there too, never before the call returns.
class Transport {
 public:
  // Gets each message of a stream, and at last the failure that ended it.
  using Reader = std::move_only_function<void(Result<std::string>)>;

  // With an `account`, it logs in whenever etcd asks for that, and fails the call that was turned away.
  Transport(const std::vector<std::string>& endpoints, const std::shared_ptr<const TlsSource>& tls,
            UserAndPassword account, RpcQueue& queue, Strand& strand);
  ~Transport();

  CallId call(Member member, const Request& request, Instant deadline, Callback<Result<std::string>> done);

  // After each message the stream waits for read_next().
  CallId open_stream(Member member, const Request& request, Reader reader);
  // Both ignore a call that has ended. A cancelled call never calls back.
  void read_next(CallId stream);
  void cancel(CallId call);

  // Fails the calls under way and cancels the streams. None may be started afterwards.
  void close();

 private:
  class Link;
  struct Call;

  Call& add(Member member, const Request& request, Reader reader);
  auto deliver_to(CallId id);
  Failure explain(const Call& call, const grpc::Status& status);
  void log_in(Member member);

  RpcQueue& queue_;
  Strand& strand_;
  std::vector<Link> links_;
  std::map<CallId, std::shared_ptr<Call>> calls_;
  std::uint64_t last_call_ = 0;
  bool closed_ = false;

  const UserAndPassword account_;
  std::string token_;
  Instant may_log_in_at_{};
  std::optional<Failure> log_in_refusal_;
};

}  // namespace baton::broker::etcd
