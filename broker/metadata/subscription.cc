#include "broker/metadata/subscription.h"

#include <unordered_set>
#include <utility>

#include "base/server/log.h"

namespace baton::broker {
namespace {

constexpr Millis kReloadDelay{500};

}  // namespace

Subscription::~Subscription() {
  strand_.close();
  stop_watching();
}

void Subscription::start(Callback<Status> done) {
  store_.read("", strand_.bind([this, done = std::move(done)](Result<Entries> snapshot) mutable {
    done(follow_from(std::move(snapshot)));
  }));
}

Status Subscription::follow_from(Result<Entries> snapshot) {
  BATON_TRY(snapshot);
  const Revision revision = snapshot->revision;
  // Following it back would reuse epochs, and erase copies that have since returned. Its revision rises
  // again.
  is_rolled_back_ = is_rolled_back_ || revision < delivered_revision_;
  if (is_rolled_back_) {
    return fail(ErrorCode::kInvalidConfig,
                "etcd lacks changes that this node has seen: it was wiped or restored; once it is restored, "
                "restart the node");
  }
  BATON_TRY(deliver(difference_to(std::move(*snapshot))));

  watch_ =
      store_.watch("", revision, [this, strand = strand_.handle(), round = round_](Result<Entries> changes) {
        strand->post([this, round, changes = std::move(changes)] {
          if (round != round_) return;
          const Status delivered = changes ? deliver(*changes) : std::unexpected(changes.error());
          if (delivered) return;
          log::info("reading the metadata again: {}", delivered.error().message);
          stop_watching();
          load_again();
        });
      });
  return {};
}

Entries Subscription::difference_to(Entries snapshot) const {
  Entries changes{.revision = snapshot.revision};
  std::unordered_set<std::string_view> present;
  for (const Entry& entry : snapshot.entries) present.insert(entry.key);
  for (const auto& [key, revision] : delivered_) {
    if (!present.contains(key)) changes.entries.push_back({.key = key, .revision = snapshot.revision});
  }
  for (Entry& entry : snapshot.entries) {
    const auto known = delivered_.find(entry.key);
    if (known == delivered_.end() || known->second != entry.revision)
      changes.entries.push_back(std::move(entry));
  }
  return changes;
}

Status Subscription::deliver(const Entries& changes) {
  BATON_TRY(consume_(changes));
  delivered_revision_ = changes.revision;
  for (const Entry& entry : changes.entries) {
    if (entry.value) {
      delivered_[entry.key] = entry.revision;
    } else {
      delivered_.erase(entry.key);
    }
  }
  return {};
}

void Subscription::load_again() {
  start([this](const Status& loaded) {
    failures_.note(loaded);
    if (!loaded) strand_.post_after(kReloadDelay, [this] { load_again(); });
  });
}

void Subscription::stop_watching() {
  ++round_;
  if (watch_) store_.cancel(*watch_, [](bool /*was_running*/) {});
  watch_.reset();
}

}  // namespace baton::broker
