#include "broker/metadata/node_registration.h"

#include <utility>

#include "broker/metadata/await.h"
#include "broker/metadata/schema.h"
#include "proto/server/log.h"

namespace baton::broker {

NodeRegistration::NodeRegistration(MetadataStore& store, NodeInfo node, Millis time_to_live)
    : store_(store), node_(std::move(node)), time_to_live_(time_to_live) {}

NodeRegistration::~NodeRegistration() {
  thread_.stop();
  if (const Status revoked = await(store_, &MetadataStore::revoke_lease, lease_); !revoked) {
    log::warn("node {} stays listed until its lease ends: {}", node_.id, revoked.error().message);
  }
}

Result<Revision> NodeRegistration::start() {
  BATON_ASSIGN(const Revision revision, enter());
  renew_later();
  return revision;
}

Result<Revision> NodeRegistration::enter() {
  BATON_ASSIGN(const LeaseId lease, await(store_, &MetadataStore::grant_lease, time_to_live_));
  const std::string key = schema::node_key(node_.id);
  const Transaction entry{.guards = {{key, kAbsent}},
                          .writes = {{key, schema::encode_node(node_.endpoints), lease}}};
  BATON_ASSIGN(const std::optional<Revision> revision, await(store_, &MetadataStore::commit, entry));
  if (!revision) return fail(ErrorCode::kInvalidConfig, "a live node has id {} already", node_.id);
  lease_ = lease;
  return *revision;
}

void NodeRegistration::renew_later() {
  thread_.post_at(thread_.now() + (time_to_live_ / 3), [this] {
    const Result<bool> renewed = await(store_, &MetadataStore::renew_lease, lease_);
    if (renewed && !*renewed) {
      log::warn("node {} was stalled for longer than its lease, and is registering again", node_.id);
      if (const auto entered = enter(); !entered) log::error("cannot register: {}", entered.error().message);
    }
    renew_later();
  });
}

}  // namespace baton::broker
