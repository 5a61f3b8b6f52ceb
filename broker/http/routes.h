#pragma once

#include <functional>
#include <map>
#include <string>

#include "broker/http/message.h"

namespace baton::broker {
class Api;
class Peers;
}  // namespace baton::broker

namespace baton::broker::http_door {

// The code behind each path that needs a log-in. It runs on a thread that may block.
using Page = std::function<Result<Response>(const Peers& peers, const Api& api, const Request& request)>;
using Routes = std::map<std::string, Page>;

// The console's own files, and what its script asks about the whole cluster.
void add_console_files(Routes& routes);
void add_console_data(Routes& routes);

// Those, and /metrics.
Routes all_routes();

}  // namespace baton::broker::http_door
