#include "broker/metadata/cluster_guard.h"

#include <utility>

#include "broker/metadata/schema.h"

namespace baton::broker {

void ClusterGuard::commit(MetadataTxn transaction, Callback<Result<std::optional<Revision>>> done) const {
  const Revision compared = *revision_;
  MetadataTxn guarded = transaction;
  guarded.guards.push_back({std::string(schema::kClusterKey), compared});
  store_.commit(
      std::move(guarded), [guard = *this, transaction = std::move(transaction), compared,
                           done = std::move(done)](Result<std::optional<Revision>> committed) mutable {
        if (!committed || *committed) return done(std::move(committed));
        guard.store_.read(
            std::string(schema::kClusterKey), [guard, transaction = std::move(transaction), compared,
                                               done = std::move(done)](const Result<Entries>& found) mutable {
              const Result<bool> has_followed = guard.follow_key(found, compared);
              if (!has_followed) return done(std::unexpected(has_followed.error()));
              *has_followed ? guard.commit(std::move(transaction), std::move(done)) : done(std::nullopt);
            });
      });
}

Result<bool> ClusterGuard::follow_key(const Result<Entries>& found, Revision compared) const {
  BATON_TRY(found);
  if (found->entries.empty()) return false;
  const Entry& entry = found->entries.front();
  if (entry.key != schema::kClusterKey || entry.revision <= compared) return false;
  BATON_ASSIGN(const ClusterRecord stored, schema::decode_cluster(*entry.value));
  if (cluster_.is_continued_by(stored)) *revision_ = entry.revision;
  return cluster_.is_continued_by(stored);
}

}  // namespace baton::broker
