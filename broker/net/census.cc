#include "broker/net/census.h"

#include <sys/stat.h>

#include <vector>

namespace baton::broker::net {
namespace {

// A flood of connections may keep the thread searching for closed ones for this share of its time.
constexpr int kRestFactor = 10;

// Tells a socket from a later one with the same descriptor.
ino_t identity_of(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

}  // namespace

Status Census::admit(int descriptor, const std::string& host) {
  const std::scoped_lock lock(mutex_);
  forget(descriptor);
  if (!check_room(host)) forget_closed();
  BATON_TRY(check_room(host));
  entries_[descriptor] = {host, identity_of(descriptor)};
  ++counts_by_host_[host];
  return {};
}

std::size_t Census::count() {
  const std::scoped_lock lock(mutex_);
  forget_closed();
  return entries_.size();
}

void Census::dismiss(int descriptor) {
  const std::scoped_lock lock(mutex_);
  forget(descriptor);
}

Status Census::check_room(const std::string& host) const {
  const auto full = [](std::string_view limit, std::size_t count) {
    return fail(ErrorCode::kNetworkException, "{} allows only {} connections", limit, count);
  };
  if (entries_.size() >= max_descriptors_) return full("the limit on open files", max_descriptors_);
  if (entries_.size() >= max_total_) return full("max.connections", max_total_);
  const auto count = counts_by_host_.find(host);
  if (count == counts_by_host_.end()) return {};
  if (count->second >= max_per_host_) return full("max.connections.per.ip", max_per_host_);
  // One address leaves a tenth for the others, such as probes.
  const std::size_t share = max_descriptors_ - (max_descriptors_ / 10);
  if (count->second >= share) return full("one address's share of the limit on open files", share);
  return {};
}

void Census::forget(int descriptor) {
  const auto entry = entries_.extract(descriptor);
  if (entry && --counts_by_host_[entry.mapped().host] == 0) counts_by_host_.erase(entry.mapped().host);
}

void Census::forget_closed() {
  const Instant began = steady_now();
  if (began < next_search_) return;
  std::vector<int> closed;
  for (const auto& [descriptor, entry] : entries_) {
    if (identity_of(descriptor) != entry.socket) closed.push_back(descriptor);
  }
  for (const int descriptor : closed) forget(descriptor);
  next_search_ = began + ((steady_now() - began) * kRestFactor);
}

}  // namespace baton::broker::net
