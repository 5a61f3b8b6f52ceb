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

Status Subscription::check_history() const {
  const std::scoped_lock lock(mutex_);
  return history_;
}

Status Subscription::follow_from(Result<Entries> snapshot) {
  BATON_TRY(snapshot);
  const Revision revision = snapshot->revision;
  Status followed = check_not_behind(delivered_, *snapshot);
  if (followed) followed = deliver(difference_to(std::move(*snapshot)));
  if (!followed && followed.error().code == ErrorCode::kInvalidConfig) {
    const std::scoped_lock lock(mutex_);
    history_ = followed;
  }
  BATON_TRY(followed);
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
  for (const auto& [key, revision] : delivered_.by_key) {
    if (!present.contains(key)) changes.entries.push_back({.key = key, .revision = snapshot.revision});
  }
  for (Entry& entry : snapshot.entries) {
    const auto known = delivered_.by_key.find(entry.key);
    if (known == delivered_.by_key.end() || known->second != entry.revision)
      changes.entries.push_back(std::move(entry));
  }
  return changes;
}

Status Subscription::deliver(const Entries& changes) {
  BATON_TRY(consume_(changes));
  delivered_.apply(changes);
  return {};
}

void Subscription::load_again() {
  start([this](const Status& loaded) {
    failures_.note(loaded);
    if (!loaded && check_history()) strand_.post_after(kReloadDelay, [this] { load_again(); });
  });
}

void Subscription::stop_watching() {
  ++round_;
  if (watch_) store_.cancel(*watch_, [](bool /*was_running*/) {});
  watch_.reset();
}

}  // namespace baton::broker
