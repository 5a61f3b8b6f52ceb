#include "broker/cluster/clock_reporter.h"

#include <filesystem>

#include "broker/metadata/schema.h"

namespace baton::broker {
namespace {

// On a full disk the embedded store would spend the space that is held back for deleting a topic.
bool has_room(const NodeSettings& settings) {
  constexpr std::uintmax_t kEnoughBytes = 4 << 20;
  std::error_code ignored;
  return settings.cluster.is_clustered() ||
         std::filesystem::space(settings.data_dir, ignored).available >= kEnoughBytes;
}

}  // namespace

ClockReporter::ClockReporter(const NodeSettings& settings, const Catalog& catalog, MetadataWriter& writer,
                             ClusterClock& clock)
    : settings_(settings), catalog_(catalog), writer_(writer), clock_(clock) {
  const std::map<NodeId, ClockReport> offsets = catalog.clock_offsets();
  if (const auto own = offsets.find(settings.node_id); own != offsets.end())
    clock.resume_from(own->second.sure);
  hear_others();
}

void ClockReporter::hear_others() const {
  const auto roster = catalog_.roster();
  if (roster->cluster.level < kLevelOfRelease02) return;
  const std::map<NodeId, ClockReport> reported = catalog_.clock_offsets();
  std::vector<ClusterClock::Witness> witnesses;
  bool has_others = false;
  for (const auto& [id, member] : roster->members) {
    if (id == settings_.node_id || roster->has_left(id)) continue;
    has_others = true;
    if (const auto found = reported.find(id); found != reported.end())
      witnesses.push_back({found->second.sure, found->second.wall, roster->is_serving(id)});
  }
  clock_.set_witnesses(std::move(witnesses), has_others);
}

void ClockReporter::report(Callback<Status> done) const {
  const auto plan = [this]() -> MetadataWriter::Steps {
    if (catalog_.roster()->cluster.level < kLevelOfRelease02 || !has_room(settings_)) return {};
    const std::string report = schema::encode_clock({Millis(clock_.own_time()), Millis(wall_now())});
    return {{.writes = {{schema::clock_key(settings_.node_id), report}}}};
  };
  writer_.update(plan, std::move(done));
}

}  // namespace baton::broker
