#include "broker/http/door.h"

#include <algorithm>

#include "base/host_kind.h"
#include "base/server/log.h"
#include "base/text.h"
#include "broker/access/authenticator.h"
#include "broker/settings/node_settings.h"

namespace baton::broker {
namespace {

using http_door::HttpStatus;
using http_door::Request;
using http_door::Response;

HttpStatus status_for(ErrorCode code) {
  switch (code) {
    case ErrorCode::kSaslAuthenticationFailed:
      return HttpStatus::kUnauthorized;
    case ErrorCode::kTopicAuthorizationFailed:
    case ErrorCode::kGroupAuthorizationFailed:
    case ErrorCode::kClusterAuthorizationFailed:
      return HttpStatus::kForbidden;
    case ErrorCode::kUnknownTopicOrPartition:
    case ErrorCode::kGroupIdNotFound:
      return HttpStatus::kNotFound;
    default:
      return is_retriable(code) ? HttpStatus::kUnavailable : HttpStatus::kBadRequest;
  }
}

Response response_for(Result<Response> outcome) {
  if (outcome) return std::move(*outcome);
  return {status_for(outcome.error().code), printable(outcome.error().message) + "\n"};
}

}  // namespace

HttpDoor::HttpDoor(const DoorContext& context)
    : context_(context),
      handler_(std::bind_front(&HttpDoor::handle, this)),
      local_calls_(context.settings().cluster.peer_listener, pages_->thread()) {}

HttpDoor::~HttpDoor() {
  server_.reset();
  pages_->thread()->stop();
}

Result<std::unique_ptr<HttpDoor>> HttpDoor::open(const DoorContext& context, std::size_t max_descriptors) {
  const NodeSettings& settings = context.settings();
  std::unique_ptr<HttpDoor> door(new HttpDoor(context));
  BATON_ASSIGN(door->server_,
               net::Server::open(
                   settings.http.listeners, settings.security,
                   {.name = "HTTP", .max_descriptors = max_descriptors, .admits_without_certificate = true}));
  return door;
}

void HttpDoor::serve() {
  server_->serve([this, memory = http_door::PageMemory{context_.memory()}](auto loop, auto socket,
                                                                           const net::Peer& peer) {
    std::make_shared<http_door::Connection>(handler_, std::move(loop), std::move(socket), peer.address,
                                            memory)
        ->start(context_.settings().security.log_in_timeout);
  });
}

// A web page can point a name of its own at this address, and then read whatever answers to that name.
bool HttpDoor::is_own_host(const std::string& host) const {
  const NodeSettings& settings = context_.settings();
  const auto is_named = [&host](std::string_view name) { return equals_ignoring_case(name, host); };
  const auto has_it = [&](const Listener& listener) { return is_named(listener.advertised.host); };
  return host.empty() || is_ip_address(host) || is_loopback(host) ||
         std::ranges::any_of(settings.http.allowed_hosts, is_named) ||
         std::ranges::any_of(settings.http.listeners, has_it) ||
         std::ranges::any_of(settings.grpc_listeners, has_it) ||
         std::ranges::any_of(settings.kafka_listeners, has_it);
}

void HttpDoor::handle(const http_door::Client& client, const Request& request, Callback<Response> done) {
  const HostPort& peer = client.address;
  if (!is_own_host(request.host)) {
    const std::string cause = fmt::format(
        "the host {} is not this node's; if it is, add it to http.allowed.hosts", quote(request.host));
    log::refusal(fmt::format("refusing an HTTP request from {}: {}", peer.to_string(), cause));
    return done({HttpStatus::kMisdirected, cause + "\n"});
  }
  if (request.method == Request::Method::kOther)
    return done({HttpStatus::kMethodNotAllowed, "everything here is read-only\n"});
  if (request.path == "/healthz") return done({.body = "ok\n"});
  if (request.path == "/readyz") {
    return context_.api_for(Rights::unlimited())
        .check_ready([done = std::move(done)](const Status& ready) mutable {
          done(ready ? Response{.body = "ready\n"} : response_for(std::unexpected(ready.error())));
        });
  }
  // Probes cannot show one, so the handshake does not insist.
  if (context_.settings().security.client_auth == ClientAuth::kRequired && client.certificate.empty())
    return done({HttpStatus::kForbidden, "this page needs a client certificate (ssl.client.auth)\n"});

  const auto route = routes_.find(request.path);
  if (route == routes_.end()) return done({HttpStatus::kNotFound, "there is no such page\n"});

  auto serve = [context = context_, pages = pages_, &local_calls = local_calls_, page = route->second,
                request, done = std::move(done)](const Result<Rights>& rights) mutable {
    auto respond = [done = std::move(done)](Result<Response> outcome) mutable {
      done(response_for(std::move(outcome)));
    };
    if (!rights) return respond(std::unexpected(rights.error()));
    http_door::Visit visit{context.api_for(*rights), request, pages->thread(), local_calls};
    if (request.path == "/metrics") return page(visit, std::move(respond));
    pages->make(page, std::move(visit), std::move(respond));
  };
  Authenticator& authenticator = context_.authenticator();
  if (!authenticator.is_on()) return serve(Rights::unlimited());
  // A browser prompts only after this answer, so it is no failed log-in.
  const bool may_be_known = authenticator.takes_certificates() && !client.certificate.empty();
  if (request.path == "/" && request.authorization.empty() && !may_be_known)
    return serve(fail(ErrorCode::kSaslAuthenticationFailed, "the console needs a user name and a password"));
  authenticator.log_in_by_header(peer, request.authorization, client.certificate, std::move(serve));
}

}  // namespace baton::broker
