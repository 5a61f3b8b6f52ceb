#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/server/metrics.h"
#include "broker/api/api.h"
#include "broker/grpc/local_calls.h"
#include "broker/http/connection.h"

namespace baton::broker::http_door {

// One request, by a user who has logged in. A shared pointer owns it. Use it only on the client's loop.
struct Visit : std::enable_shared_from_this<Visit> {
  Visit(Api api, Request request, std::string name, Client client, const grpc_door::LocalCalls& local_calls,
        Scheduler& timers)
      : api(std::move(api)),
        request(std::move(request)),
        name(std::move(name)),
        client(std::move(client)),
        local_calls(local_calls),
        timers(timers) {}

  // Puts a request of the gRPC API to any node, this one included. `wait` is how long the request itself
  // allows that node to wait. `done` runs on the loop.
  void ask(NodeId node, const google::protobuf::Message& question, Millis wait,
           Callback<NodeReply> done) const;
  // Runs `task` on the loop.
  void after(Millis delay, Task task) const;

  Api api;
  Request request;
  std::string name;  // Decoded, if the route's path has {name}.
  Client client;     // For a page of the console, its loop is the console's thread.
  const grpc_door::LocalCalls& local_calls;
  Scheduler& timers;
};

using Reply = Callback<Result<Response>>;
// It must not block, and may call `done` on any thread.
using Page = std::function<void(const Visit& visit, Reply done)>;

struct Route {
  enum class Kind : std::uint8_t {
    kConsole,  // It runs on the console's thread. The others run on the client's loop.
    kMetrics,
    kRead,
    kWrite,
  };

  Page page;
  Kind kind = Kind::kConsole;
  // These two are for the API: which quota it needs besides that on time, and its metric.
  Usage usage = Usage::kRequestSeconds;
  std::optional<metrics::Timer> timer{};
};

// The code behind each path that needs a log-in, by keys such as "POST /v1/topics/{name}/records".
using Routes = std::map<std::string, Route>;

// The console's own files and the API's description, and what the console asks about the whole cluster.
void add_console_files(Routes& routes);
void add_console_data(Routes& routes);
// Those, the API and /metrics.
Routes all_routes();

}  // namespace baton::broker::http_door
