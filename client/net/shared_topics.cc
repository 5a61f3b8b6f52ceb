#include "client/net/shared_topics.h"

#include <map>
#include <memory>
#include <mutex>
#include <utility>

namespace baton::client {
namespace {

struct Shelf {
  std::mutex mutex;
  std::map<std::pair<TopicId, std::vector<std::string>>, std::weak_ptr<const TopicInfo>> topics;
  std::size_t size_after_sweep = 0;
};

// Never destroyed, since the I/O threads last until the process ends.
Shelf& shelf() {
  static auto* const instance = new Shelf;
  return *instance;
}

}  // namespace

void share_topic(const std::vector<std::string>& brokers, const TopicPtr& topic) {
  Shelf& all = shelf();
  const std::lock_guard lock(all.mutex);
  all.topics[{topic->id, brokers}] = topic;
  if (all.topics.size() <= 2 * all.size_after_sweep) return;
  std::erase_if(all.topics, [](const auto& entry) { return entry.second.expired(); });
  all.size_after_sweep = all.topics.size();
}

TopicPtr find_shared_topic(const std::vector<std::string>& brokers, const TopicId& id) {
  Shelf& all = shelf();
  const std::lock_guard lock(all.mutex);
  const auto found = all.topics.find({id, brokers});
  return found == all.topics.end() ? nullptr : found->second.lock();
}

}  // namespace baton::client
