#include "broker/metadata/writer.h"

#include <utility>

#include "broker/metadata/schema.h"

namespace baton::broker {
namespace {

// Each lost race was won by another writer, so this many mean that something is wrong.
constexpr int kMaxPlans = 200;

}  // namespace

Status MetadataWriter::update(const Plan& plan) {
  for (int plans = 0; plans < kMaxPlans; ++plans) {
    BATON_ASSIGN(Steps steps, plan());
    bool overtaken = false;
    for (auto step = steps.begin(); step != steps.end() && !overtaken; ++step) {
      BATON_ASSIGN(const bool committed, commit(std::move(*step)));
      overtaken = !committed;
    }
    if (!overtaken) return {};
    BATON_TRY(catch_up());
  }
  return fail(ErrorCode::kRequestTimedOut, "the metadata keeps changing; try again");
}

Status MetadataWriter::update_from_latest(const Plan& plan) {
  BATON_TRY(catch_up());
  return update(plan);
}

// A read would not do: the store's revision also counts changes that the catalogue never hears of.
Status MetadataWriter::catch_up() {
  if (!is_shared_) return {};
  BATON_ASSIGN(const bool committed, commit({.writes = {{std::string(schema::kBarrierKey), ""}}}));
  if (committed) return {};
  return fail(ErrorCode::kBrokerNotAvailable,
              "etcd no longer holds cluster {}; it was wiped, and needs restoring",
              catalog_.cluster_id().to_string());
}

Result<bool> MetadataWriter::commit(MetadataTxn step) {
  BATON_ASSIGN(const std::optional<Revision> revision, guard_.commit(std::move(step)));
  if (revision) BATON_TRY(catalog_.wait_for(*revision));
  return revision.has_value();
}

}  // namespace baton::broker
