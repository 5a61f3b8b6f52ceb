#include "tests/replication/store_client.h"

namespace baton::broker::simulation {

StoreClient::~StoreClient() {
  for (const WatchId watch : watches_) world_.store->cancel(watch, [](bool /*was_running*/) {});
}

WatchId StoreClient::watch(std::string prefix, Revision after, Watcher watcher) {
  auto deliver = callbacks_.bind([shared = std::make_shared<Watcher>(std::move(watcher))](
                                     Result<Entries> changes) { (*shared)(std::move(changes)); });
  const auto send = [channel = changes_, deliver](Result<Entries> changes) {
    channel->send(std::bind_front(deliver, std::move(changes)));
  };
  return *watches_.insert(world_.store->watch(std::move(prefix), after, send)).first;
}

}  // namespace baton::broker::simulation
