#include "storage/transactions/lost_markers.h"

#include <algorithm>
#include <vector>

#include "base/server/log.h"
#include "storage/transactions/aborted_pages.h"
#include "storage/transactions/reindexing.h"

namespace baton::storage {
namespace {

// A transaction that is open where the lost range begins.
struct Crossing {
  std::int16_t producer_epoch = 0;
  Offset last_record = 0;
  std::optional<Marker> next_marker{};  // Its producer's first after the range.
};

using Crossings = std::map<ProducerId, Crossing>;

// Visits the batches of `range` that are not known to be damaged.
Status visit_sound(SharedLog& log, OffsetSpan range, const std::function<void(BatchView)>& visit) {
  const DamageList damage = log.lock()->state.damage;
  for (Offset next = range.first; next < range.end;) {
    const OffsetSpan damaged = damage.first_from(next).value_or(OffsetSpan{range.end, range.end});
    if (damaged.first <= next) {
      next = damaged.end;
      continue;
    }
    BATON_ASSIGN(next, visit_some(log, {next, std::min(damaged.first, range.end)}, visit));
  }
  return {};
}

Result<Crossings> find_crossings(SharedLog& log, OffsetSpan range) {
  auto core = log.lock();
  const OffsetSpan whole{core->state.start_offset, core->durability.end_offset()};
  core.unlock();
  Crossings crossings;
  const auto note_open = [&crossings](BatchView batch) {
    if (!batch.is_transactional()) return;
    if (batch.is_control()) return void(crossings.erase(batch.producer_id()));
    crossings[batch.producer_id()] = {batch.producer_epoch(), batch.last_offset()};
  };
  const auto note_marker = [&crossings](BatchView batch) {
    const auto crossing = crossings.find(batch.producer_id());
    if (crossing != crossings.end() && !crossing->second.next_marker)
      crossing->second.next_marker = read_marker(batch);
  };
  BATON_TRY(visit_sound(log, {whole.first, range.first}, note_open));
  if (!crossings.empty()) BATON_TRY(visit_sound(log, {range.end, whole.end}, note_marker));
  return crossings;
}

// The outcome to write, if the producer's next marker cannot be relied on to give the right one.
std::optional<bool> missing_outcome(SharedLog& log, ProducerId producer, const Crossing& crossing,
                                    const std::vector<AbortedTransaction>& aborted) {
  const std::optional<Marker>& next = crossing.next_marker;
  const auto core = log.lock();
  const TransactionIndex& index = core->state.transactions;
  if (crossing.last_record >= index.first_doubtful_offset()) {
    // Under the second protocol version, a transaction's own marker has the next epoch.
    const bool is_settled = next && (!next->is_commit || next->producer_epoch == crossing.producer_epoch + 1);
    return is_settled ? std::nullopt : std::optional(false);
  }
  const OpenTransaction* open = index.find_open(producer);
  const bool is_open = open != nullptr && open->first_offset <= crossing.last_record;
  const bool is_aborted = std::ranges::any_of(aborted, [&](const AbortedTransaction& each) {
    return each.producer_id == producer && each.first_offset <= crossing.last_record;
  });
  return is_open || is_aborted || (next && next->is_commit) ? std::nullopt : std::optional(true);
}

}  // namespace

Result<std::map<Offset, Marker>> replace_lost_markers(SharedLog& log, OffsetSpan range) {
  std::map<Offset, Marker> markers;
  if (!log.lock()->state.transactions.is_used()) return markers;
  BATON_ASSIGN(const auto aborted, find_aborted(log, range, /*may_block=*/true));
  for (const AbortedTransaction& each : *aborted) {
    if (each.marker_offset >= range.first && each.marker_offset < range.end)
      markers[each.marker_offset] = {.producer_id = each.producer_id, .number = kNoTransaction};
  }
  BATON_ASSIGN(const Crossings crossings, find_crossings(log, range));
  Offset free = range.first;
  for (const auto& [producer, crossing] : crossings) {
    const std::optional<bool> is_commit = missing_outcome(log, producer, crossing, *aborted);
    while (markers.contains(free)) ++free;
    if (!is_commit || free >= range.end) continue;
    if (!*is_commit) {
      log::warn("aborting the transaction of producer {} in {}: its outcome may be among the lost offsets",
                producer, to_string(log.home.id));
    }
    markers[free] = {producer, crossing.producer_epoch, *is_commit, kNoTransaction};
  }
  return markers;
}

}  // namespace baton::storage
