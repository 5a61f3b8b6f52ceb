#include "broker/repair/disk_report.h"

#include "baton/v1/cluster.pb.h"

namespace baton::broker {

void encode_damage(const DamagedRange& range, v1::DamagedRange& out) {
  out.set_topic(range.where.topic);
  out.set_partition(range.where.partition);
  out.set_first_offset(range.offsets.first);
  out.set_last_offset(range.offsets.end - 1);
  out.set_lost(range.is_lost);
}

DamagedRange decode_damage(const v1::DamagedRange& range) {
  return {{range.topic(), range.partition()}, {range.first_offset(), range.last_offset() + 1}, range.lost()};
}

void encode_disk(const DiskReport& report, v1::DiskStatus& out) {
  out.set_scrubbing(report.scrub.is_running);
  out.set_scrubbed_bytes(report.scrub.checked_bytes);
  out.set_total_bytes(report.scrub.total_bytes);
  if (report.scrub.last_completed != kNoTimestamp) out.set_last_scrub_ms(report.scrub.last_completed);
  out.set_unreadable_count(report.scrub.unreadable_count);
  out.set_repaired_count(report.repaired_count);
  out.set_damaged_count(report.damaged_count);
  for (const DamagedRange& range : report.damage) encode_damage(range, *out.add_damage());
}

DiskReport decode_disk(const v1::DiskStatus& disk) {
  DiskReport report{
      .scrub = {.is_running = disk.scrubbing(),
                .checked_bytes = disk.scrubbed_bytes(),
                .total_bytes = disk.total_bytes(),
                .unreadable_count = disk.unreadable_count(),
                .last_completed = disk.has_last_scrub_ms() ? disk.last_scrub_ms() : kNoTimestamp},
      .repaired_count = disk.repaired_count(),
      .damaged_count = disk.damaged_count()};
  for (const v1::DamagedRange& range : disk.damage()) report.damage.push_back(decode_damage(range));
  return report;
}

}  // namespace baton::broker
