#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "broker/api/api.h"
#include "broker/grpc/local_calls.h"
#include "broker/http/message.h"

namespace baton::broker::http_door {

// One request for a page, by a user who has logged in.
struct Visit {
  Api api;
  Request request;
  std::shared_ptr<Executor> loop;
  grpc_door::LocalCalls& local_calls;
};

// The code behind each path that needs a log-in. It starts on the console's thread, except that /metrics
// starts on any. It must not block, and may call `done` on any thread.
using Page = std::function<void(const Visit& visit, Callback<Result<Response>> done)>;
using Routes = std::map<std::string, Page>;

// The console's own files, and what its script asks about the whole cluster.
void add_console_files(Routes& routes);
void add_console_data(Routes& routes);

// Those, and /metrics.
Routes all_routes();

}  // namespace baton::broker::http_door
