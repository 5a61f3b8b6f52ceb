#include "broker/http/door.h"

#include <algorithm>

#include "base/host_kind.h"
#include "base/server/log.h"
#include "base/text.h"
#include "broker/access/authenticator.h"
#include "broker/http/metering.h"
#include "broker/http/refusals.h"
#include "broker/settings/node_settings.h"

namespace baton::broker {
namespace {

using http_door::HttpStatus;
using http_door::Request;
using http_door::Response;
using http_door::Route;

constexpr unsigned kMaxHttpLoops = 8;

std::unexpected<Response> refused(const Request& request, HttpStatus status, std::string cause) {
  return std::unexpected(
      http_door::response_for(request, {status, {ErrorCode::kInvalidRequest, std::move(cause)}}));
}

// As in {"/v1/topics/{name}/records", "orders"}. Other paths have no name.
std::pair<std::string, std::string> split_name_off(const std::string& path) {
  constexpr std::string_view kPrefix = "/v1/";
  const std::size_t before = path.find('/', kPrefix.size());
  const std::size_t after = path.rfind('/');
  if (!path.starts_with(kPrefix) || before >= after) return {path, ""};
  return {fmt::format("{}/{{name}}{}", path.substr(0, before), path.substr(after)),
          http_door::percent_decoded(path.substr(before + 1, after - before - 1))};
}

}  // namespace

HttpDoor::HttpDoor(const DoorContext& context)
    : context_(context),
      handler_(std::bind_front(&HttpDoor::admit, this)),
      local_calls_(context.settings().cluster.peer_listener, *pages_->thread()) {}

HttpDoor::~HttpDoor() {
  server_.reset();
  pages_->thread()->stop();
}

Result<std::unique_ptr<HttpDoor>> HttpDoor::open(const DoorContext& context, std::size_t max_descriptors) {
  const NodeSettings& settings = context.settings();
  std::unique_ptr<HttpDoor> door(new HttpDoor(context));
  BATON_ASSIGN(door->server_, net::Server::open(settings.http.listeners, settings.security,
                                                {.name = "HTTP",
                                                 .max_loops = kMaxHttpLoops,
                                                 .max_descriptors = max_descriptors,
                                                 .admits_without_certificate = true}));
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

void HttpDoor::admit(http_door::Client client, const Request& head, Callback<http_door::Admission> done) {
  if (!is_own_host(head.host)) {
    const std::string cause = fmt::format(
        "the host {} is not this node's; if it is, add it to http.allowed.hosts", quote(head.host));
    log::refusal(fmt::format("refusing an HTTP request from {}: {}", client.address.to_string(), cause));
    return done(refused(head, HttpStatus::kMisdirected, cause));
  }
  const auto refuse = [path = head.path](const Failure& failure) {
    return std::unexpected(http_door::response_for({.path = path}, http_door::refusal_for(failure)));
  };
  if (head.path == "/healthz") return done(std::unexpected(Response{.body = "ok\n"}));
  if (head.path == "/readyz") {
    return context_.api_for(Rights::unlimited())
        .check_ready([refuse, done = std::move(done)](const Status& ready) mutable {
          done(ready ? std::unexpected(Response{.body = "ready\n"}) : refuse(ready.error()));
        });
  }
  // Probes cannot show one, so the handshake does not insist.
  if (context_.settings().security.client_auth == ClientAuth::kRequired && client.certificate.empty())
    return done(
        refused(head, HttpStatus::kForbidden, "this page needs a client certificate (ssl.client.auth)"));

  auto route = find_route(head);
  if (!route) return done(std::unexpected(std::move(route.error())));
  // A log-in may outlast the door, but a service runs only while the door does.
  log_in(
      client, head,
      [this, route = *route, client, refuse, done = std::move(done)](const Result<Rights>& rights) mutable {
        if (!rights) return done(refuse(rights.error()));
        done(http_door::Service(
            std::bind_front(&HttpDoor::run, this, std::cref(*route), std::move(client), *rights)));
      });
}

std::expected<const Route*, Response> HttpDoor::find_route(const Request& head) const {
  const std::string path = split_name_off(head.path).first;
  const auto found = routes_.find(fmt::format("{} {}", head.method == "HEAD" ? "GET" : head.method, path));
  if (found == routes_.end()) {
    const bool has_get = routes_.contains("GET " + path);
    const bool has_post = routes_.contains("POST " + path);
    if (!has_get && !has_post) return refused(head, HttpStatus::kNotFound, "there is no such page");
    const std::string allowed = fmt::format("{}{}{}", has_get ? "GET, HEAD" : "",
                                            has_get && has_post ? ", " : "", has_post ? "POST" : "");
    auto refusal = refused(head, HttpStatus::kMethodNotAllowed, "this path takes only " + allowed);
    refusal.error().headers["Allow"] = allowed;
    return refusal;
  }
  // Each of these two alone stops a web page from writing through its visitor's browser, which sends this
  // type to another site only if that site agrees.
  if (found->second.kind == Route::Kind::kWrite && head.is_from_web_page)
    return refused(head, HttpStatus::kForbidden,
                   "a web page may not write here; the request has an Origin header");
  if (head.method == "POST" && !equals_ignoring_case(head.media_type, http_door::kJsonType)) {
    return refused(
        head, HttpStatus::kUnsupportedMediaType,
        fmt::format("the Content-Type is {}, but must be application/json", quote(head.media_type)));
  }
  return &found->second;
}

void HttpDoor::log_in(const http_door::Client& client, const Request& head,
                      Callback<Result<Rights>> done) const {
  Authenticator& authenticator = context_.authenticator();
  if (!authenticator.is_on()) return done(Rights::unlimited());
  // A browser prompts only after this answer, so it is no failed log-in.
  const bool may_be_known = authenticator.takes_certificates() && !client.certificate.empty();
  if (head.path == "/" && head.authorization.empty() && !may_be_known)
    return done(fail(ErrorCode::kSaslAuthenticationFailed, "the console needs a user name and a password"));
  authenticator.log_in_by_header(client.address, head.authorization, client.certificate, std::move(done));
}

void HttpDoor::run(const Route& route, http_door::Client client, const Rights& rights, Request request,
                   Callback<Response> done) {
  http_door::Reply reply = [head = Request{.path = request.path},
                            done = std::move(done)](Result<Response> outcome) mutable {
    done(outcome ? std::move(*outcome)
                 : http_door::response_for(head, http_door::refusal_for(outcome.error())));
  };
  std::string name = split_name_off(request.path).second;
  const bool is_console = route.kind == Route::Kind::kConsole;
  if (is_console) client.loop = pages_->thread();
  const auto visit =
      std::make_shared<const http_door::Visit>(context_.api_for(rights), std::move(request), std::move(name),
                                               std::move(client), local_calls_, *pages_->thread());
  if (is_console) return pages_->make(route.page, visit, std::move(reply));
  route.kind == Route::Kind::kMetrics ? route.page(*visit, std::move(reply))
                                      : http_door::run_metered(route, visit, std::move(reply));
}

}  // namespace baton::broker
