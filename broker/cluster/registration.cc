#include "broker/cluster/registration.h"

#include <cstdlib>
#include <utility>

#include "base/server/log.h"
#include "broker/metadata/await.h"
#include "broker/metadata/rollback.h"
#include "broker/metadata/schema.h"

namespace baton::broker {
namespace {

constexpr int kRenewalsPerLease = 4;
constexpr int kMaxTriesToEnter = 5;

}  // namespace

Registration::Registration(MetadataStore& store, const ClusterRecord& cluster, Revision revision,
                           NodeInfo node, Millis time_to_live, Scheduler& threads)
    : store_(store),
      guard_(store, cluster, revision),
      time_to_live_(time_to_live),
      node_(std::move(node)),
      strand_(threads) {}

void Registration::withdraw() {
  strand_.close();
  if (const Status revoked = await(store_, &MetadataStore::revoke_lease, lease()); !revoked) {
    log::warn("node {} stays listed until its lease ends: {}", node_.id, revoked.error().message);
  }
}

Status Registration::start(const Member& member) {
  run_ = member.run;
  const std::string key = schema::member_key(node_.id);
  const std::string record = schema::encode_member(member);
  // On a slow machine the lease can end before it is used, or the answer be lost.
  for (int tries = 1;; ++tries) {
    const Status entered = enter({.guards = {{key, member.revision}}, .writes = {{key, record}}});
    if (entered) break;
    BATON_ASSIGN(const std::optional<Entry> stored, read_entry(store_, key));
    // It has landed after all. The renewals enter the node again once that lease has ended.
    if (stored && stored->value == record && stored->revision != member.revision) break;
    if (entered.error().code == ErrorCode::kInvalidConfig || tries == kMaxTriesToEnter) return entered;
  }
  if (node_.lease_time > std::chrono::ceil<std::chrono::seconds>(time_to_live_)) {
    log::warn(
        "broker.session.timeout.ms is {}, but etcd's shortest lease is {} ms, so a failover takes that long; "
        "lower etcd's --election-timeout",
        time_to_live_.count(), node_.lease_time.count());
  }
  renew_after(strand_.now());
  return {};
}

// Writing under the lease fails once that has ended, and until then the key is this node's.
Result<Revision> Registration::update(NodeInfo::Phase phase, std::vector<Endpoint> endpoints) {
  const std::scoped_lock lock(mutex_);
  node_.phase = phase;
  node_.endpoints = std::move(endpoints);
  const auto revision = await(guard_, &ClusterGuard::commit, MetadataTxn{.writes = {entry(lease_)}});
  is_entry_current_ = revision && *revision;
  BATON_TRY(revision);
  if (!*revision) return fail(ErrorCode::kBrokerNotAvailable, "etcd no longer holds the cluster");
  return **revision;
}

void Registration::set_unreachable(std::vector<NodeId> nodes) {
  strand_.post([this, nodes = std::move(nodes)] {
    const std::scoped_lock lock(mutex_);
    node_.unreachable = nodes;
    is_entry_current_ = false;
  });
}

void Registration::note_outdated() {
  if (steady_now() - renewed_at_.load() > time_to_live_ * 3 / 4) is_cut_off_ = true;
}

Status Registration::check_informed() const {
  if (!is_cut_off_) return {};
  return fail(ErrorCode::kBrokerNotAvailable, "node {} has lost etcd, and its metadata is out of date",
              node_.id);
}

Status Registration::enter(MetadataTxn with) {
  const std::scoped_lock lock(mutex_);
  BATON_ASSIGN(const Lease granted, await(store_, &MetadataStore::grant_lease, time_to_live_));
  const LeaseId lease = granted.id;
  node_.lease_time = granted.time_to_live;
  with.guards.push_back({schema::node_key(node_.id), kAbsent});
  with.writes.push_back(entry(lease));
  // Whoever sees the entry may use the lease at once.
  const LeaseId former = lease_.exchange(lease);
  const auto revision = await(guard_, &ClusterGuard::commit, std::move(with));
  if (revision && *revision) {
    is_entry_current_ = true;
    return {};
  }
  lease_ = former;
  BATON_TRY(revision);
  return fail(ErrorCode::kInvalidConfig, "a live node has id {} already", node_.id);
}

Status Registration::enter_again() {
  const std::string key = schema::member_key(node_.id);
  BATON_ASSIGN(const std::optional<Entry> stored, read_entry(store_, key));
  if (!stored) return metadata_is_behind("it no longer knows this node");
  BATON_ASSIGN(const Member member, schema::decode_member(*stored));
  if (member.run > run_) {
    // Nothing that this process does as that node is right any longer, a clean stop included.
    log::error("another process has started as node {} while this one was out of touch", node_.id);
    std::_Exit(EXIT_FAILURE);
  }
  if (member.run < run_) return metadata_is_behind("it is from before this node's start");
  BATON_TRY(enter({.guards = {{key, member.revision}}}));
  log::warn("node {} was out of touch for longer than its lease, and has registered again", node_.id);
  return {};
}

MetadataTxn::Write Registration::entry(LeaseId lease) const {
  return {schema::node_key(node_.id), schema::encode_node(node_), lease};
}

// A slow renewal does not put the next one off.
void Registration::renew_after(Instant last) {
  strand_.post_at(last + (time_to_live_ / kRenewalsPerLease), [this] {
    const Instant begun = strand_.now();
    failures_.note(renew());
    renew_after(begun);
  });
}

Status Registration::renew() {
  BATON_ASSIGN(const bool is_alive, await(store_, &MetadataStore::renew_lease, lease()));
  if (!is_alive) BATON_TRY(enter_again());
  renewed_at_ = steady_now();
  is_cut_off_ = false;
  if (is_entry_current_) return {};

  const std::scoped_lock lock(mutex_);
  BATON_TRY(await(guard_, &ClusterGuard::commit, MetadataTxn{.writes = {entry(lease_)}}));
  is_entry_current_ = true;
  return {};
}

}  // namespace baton::broker
