#pragma once

#include <baton/client_options.h>
#include <baton/metadata.h>

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "base/credentials.h"
#include "client/net/loop.h"

namespace google::protobuf {
class MessageLite;
}  // namespace google::protobuf

// Calls and streams to one node, without retries. Everything here is used on one loop only.
//
// A failure names the address, and is kBrokerNotAvailable if no connection could be made, kNetworkException
// if it broke, kRequestTimedOut, kMessageTooLarge, kUnsupportedVersion if the node lacks the method, or
// kSaslAuthenticationFailed if a password or a certificate is refused.
namespace baton::client {

using Message = google::protobuf::MessageLite;

inline constexpr std::size_t kMaxMessageBytes = std::size_t{128} << 20;

// A gRPC method. rpc.h lists them.
template <typename Request, typename Response>
struct Method {
  const char* path;
};

// A client's SecurityOptions, ready for use.
struct Identity {
  // Reads the files. Throws kInvalidConfig.
  static Identity of(const SecurityOptions& options, std::string client_id);

  bool has_tls = false;
  TlsFiles tls;
  std::function<std::string()> authorization;  // Null for nobody.
  std::string client_id;
};

class Connection;

// A stream in both directions. Destroying it cancels it, and no handler runs afterwards; handlers may do
// that.
class RawStream {
 public:
  virtual ~RawStream() = default;
  virtual void write(const Message& request) = 0;
};

template <typename Response>
struct StreamHandlers {
  // May move from the response.
  std::function<void(Response&)> on_response;
  // The stream has ended, and nothing follows.
  std::function<void(const Failure&)> on_end;
  // Optional: one more request has been handed to the network.
  std::function<void()> on_written;
};

template <typename Request>
class Stream {
 public:
  Stream() = default;
  explicit Stream(std::unique_ptr<RawStream> raw) : raw_(std::move(raw)) {}

  // True until close(), which on_end should call.
  bool is_open() const { return raw_ != nullptr; }
  // Serialises the request now, and sends it after those before it. The caller bounds how many wait.
  void write(const Request& request) { raw_->write(request); }
  void close() { raw_.reset(); }

 private:
  std::unique_ptr<RawStream> raw_;
};

// A client's way to the nodes. Clients on one loop that have the same certificates share one connection to
// each address.
// A node without an id is an address that the application gave; any other was advertised, and failures say
// so.
class Transport {
 public:
  Transport(Loop& loop, Identity identity) : loop_(loop), identity_(std::move(identity)) {}

  bool has_tls() const { return identity_.has_tls; }

  template <typename Request, typename Response>
  Pending call(const Node& node, Method<Request, Response> method, const Request& request, Instant deadline,
               std::type_identity_t<Callback<Response>> done) {
    auto response = std::make_shared<Response>();
    return call_raw(node, method.path, request, *response, deadline, deliver(response, std::move(done)));
  }
  // The same, into a `response` that lasts until `done` runs or the call is cancelled.
  Pending call_raw(const Node& node, const char* path, const Message& request, Message& response,
                   Instant deadline, Callback<void> done);

  // A stream has no deadline. Requests may be written at once.
  template <typename Request, typename Response>
  Stream<Request> open(const Node& node, Method<Request, Response> method,
                       std::type_identity_t<StreamHandlers<Response>> handlers) {
    auto on_response = [typed = std::move(handlers.on_response)](Message& response) {
      typed(static_cast<Response&>(response));
    };
    return Stream<Request>(
        open_raw(node, method.path, Response::default_instance(),
                 {std::move(on_response), std::move(handlers.on_end), std::move(handlers.on_written)}));
  }

 private:
  std::unique_ptr<RawStream> open_raw(const Node& node, const char* path, const Message& prototype,
                                      StreamHandlers<Message> handlers);
  Connection& connection_to(const std::string& address);

  Loop& loop_;
  const Identity identity_;
  std::map<std::string, std::shared_ptr<Connection>> connections_;
};

// As in "localhost:7092" or "kafka-1:7092 (the address advertised by node 1)".
std::string describe(const Node& node);

}  // namespace baton::client
