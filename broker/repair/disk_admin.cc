#include "broker/repair/disk_admin.h"

#include <utility>

#include "baton/peer/repair.pb.h"
#include "broker/peers/ask_nodes.h"

namespace baton::broker {
namespace {

// What the nodes report of one partition, joined.
Result<std::vector<DamagedRange>> ranges_to_give_up(const DiskReports& reports, const TopicPartition& where,
                                                    bool force) {
  storage::DamageList damage;
  for (const auto& [node, report] : reports) {
    if (!report) continue;
    for (const DamagedRange& range : report->damage) {
      if (range.where != where) continue;
      if (!range.is_lost && !force) {
        return fail(
            ErrorCode::kInvalidRequest,
            "another replica may still have offsets {} to {} of {}, which are damaged on node {}: start "
            "every node that holds the partition, or force the loss",
            range.offsets.first, range.offsets.end - 1, to_string(where), node);
      }
      damage.add(range.offsets.first, range.offsets.end);
    }
  }
  if (damage.empty())
    return fail(ErrorCode::kInvalidRequest, "no node that answers knows of damage in {}", to_string(where));
  std::vector<DamagedRange> ranges;
  for (const storage::OffsetSpan& offsets : damage.ranges()) ranges.push_back({where, offsets, true});
  return ranges;
}

}  // namespace

DiskReport DiskAdmin::report() const {
  DiskReport report{.scrub = dependencies_.logs.scrub_status(),
                    .repaired_count = dependencies_.repairer.repaired_count()};
  for (const auto& topic : dependencies_.partitions.topics()) {
    for (const auto& partition : *topic->partitions) {
      for (const storage::OffsetSpan& offsets : partition->log().damage().ranges()) {
        ++report.damaged_count;
        if (report.damage.size() == DiskReport::kMaxListedRanges) continue;
        const bool is_lost = partition->lost().within(offsets).ranges() == std::vector{offsets};
        report.damage.push_back({{topic->info->name, partition->index()}, offsets, is_lost});
      }
    }
  }
  return report;
}

void DiskAdmin::tend(DiskOrder order, Callback<Result<DiskReport>> done) const {
  auto carry_out = [this, order = std::move(order)]() -> Result<DiskReport> {
    if (order.scrub) dependencies_.logs.begin_scrub();
    for (const DamagedRange& range : order.give_up) {
      BATON_ASSIGN(const auto partition, dependencies_.partitions.find({range.where}));
      dependencies_.repairer.give_up(*partition, range.offsets);
    }
    return report();
  };
  dependencies_.disk.run(std::move(carry_out), std::move(done));
}

void DiskAdmin::copy_range(PartitionRef partition, storage::OffsetSpan range,
                           Callback<Result<storage::RangeCopy>> done) const {
  auto copy = [this, partition = std::move(partition), range]() -> Result<storage::RangeCopy> {
    BATON_ASSIGN(const auto found, dependencies_.partitions.find(partition));
    return storage::copy_range(found->log(), range);
  };
  dependencies_.disk.run(std::move(copy), std::move(done));
}

void DiskAdmin::find_log_ends(NodeId node, std::vector<PartitionRef> partitions,
                              Callback<Result<std::vector<LogEnd>>> done) const {
  if (node != dependencies_.self) return find_log_ends_of_other(node, partitions, std::move(done));
  auto find = [this, partitions = std::move(partitions)]() -> Result<std::vector<LogEnd>> {
    return outcome_of_each(partitions, [this](const PartitionRef& partition) {
      const auto found = dependencies_.partitions.find(partition);
      return found ? LogEnd::of((*found)->log()) : LogEnd{};
    });
  };
  dependencies_.disk.run(std::move(find), std::move(done));
}

void DiskAdmin::find_log_ends_of_other(NodeId node, const std::vector<PartitionRef>& partitions,
                                       Callback<Result<std::vector<LogEnd>>> done) const {
  peer::FindLogEndsRequest request;
  for (const PartitionRef& partition : partitions) {
    peer::FindLogEndsRequest::Partition& added = *request.add_partitions();
    added.set_topic(partition.where.topic);
    added.set_topic_id(std::string(partition.topic_id.raw()));
    added.set_partition(partition.where.partition);
  }
  dependencies_.peers.call(
      node, request, Rights::unlimited(), [done = std::move(done)](NodeReply reply) mutable {
        if (!reply) return done(std::unexpected(reply.error()));
        std::vector<LogEnd> ends;
        for (const auto& end : static_cast<const peer::FindLogEndsResponse&>(**reply).ends())
          ends.push_back({end.last_epoch(), end.end_offset(), end.committed_offset()});
        done(std::move(ends));
      });
}

void DiskAdmin::scrub(Callback<Status> done) const {
  tend_all({.scrub = true}, [done = std::move(done)](const DiskReports& reports) mutable {
    for (const auto& [node, report] : reports) {
      if (!report) return done(std::unexpected(report.error()));
    }
    done({});
  });
}

void DiskAdmin::accept_loss(TopicPartition where, bool force,
                            Callback<Result<std::vector<DamagedRange>>> done) const {
  if (const auto found = dependencies_.partitions.find({where}); !found)
    return done(std::unexpected(found.error()));
  tend_all({}, [this, where = std::move(where), force,
                done = std::move(done)](const DiskReports& reports) mutable {
    Result<std::vector<DamagedRange>> ranges = ranges_to_give_up(reports, where, force);
    if (!ranges) return done(std::move(ranges));
    const DiskOrder order{.give_up = *ranges};
    // A node that misses the order copies the marker from one that has carried it out.
    tend_all(order, [ranges = std::move(ranges), done = std::move(done)](const DiskReports& /*now*/) mutable {
      done(std::move(ranges));
    });
  });
}

void DiskAdmin::tend_all(const DiskOrder& order, Callback<DiskReports> done) const {
  const auto ask = [&](NodeId node, Callback<Result<DiskReport>> answered) {
    node == dependencies_.self ? tend(order, std::move(answered))
                               : tend_other(node, order, std::move(answered));
  };
  ask_nodes<DiskReport>(self_and_serving(*dependencies_.catalog.roster(), dependencies_.self), ask,
                        std::move(done));
}

void DiskAdmin::tend_other(NodeId node, const DiskOrder& order, Callback<Result<DiskReport>> done) const {
  peer::TendDiskRequest request;
  request.set_scrub(order.scrub);
  for (const DamagedRange& range : order.give_up) encode_damage(range, *request.add_give_up());
  dependencies_.peers.call(node, request, Rights::unlimited(),
                           [done = std::move(done)](NodeReply reply) mutable {
                             if (!reply) return done(std::unexpected(reply.error()));
                             done(decode_disk(static_cast<const peer::TendDiskResponse&>(**reply).disk()));
                           });
}

}  // namespace baton::broker
