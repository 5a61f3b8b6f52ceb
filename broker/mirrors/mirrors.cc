#include "broker/mirrors/mirrors.h"

#include "broker/mirrors/copier.h"
#include "broker/mirrors/supervisor.h"

namespace baton::broker {

Mirrors::Mirrors(const MirrorContext& context) : context_(context) {}

Mirrors::~Mirrors() { stop(); }

void Mirrors::review_soon() {
  if (!is_review_due_.exchange(true)) strand_.post([this] { review(); });
}

void Mirrors::stop() {
  stop_.request_stop();
  review();
}

void Mirrors::review() {
  const std::scoped_lock reviewing(reviewing_);
  is_review_due_ = false;
  const Catalog& catalog = context_.catalog();
  const bool is_controller =
      !context_.settings.cluster.is_clustered() || catalog.roster()->controller == context_.settings.node_id;
  Table next;
  const std::vector<MirrorPtr> mirrors =
      stop_.stop_requested() ? std::vector<MirrorPtr>() : catalog.mirrors();
  for (const MirrorPtr& mirror : mirrors) {
    const auto known = running_.find(mirror->definition.name);
    if (known == running_.end() || known->second.copier->mirror().revision != mirror->revision) continue;
    next[known->first] = {known->second.copier, is_controller ? known->second.supervisor : nullptr};
  }
  const auto install = [this](Table table) {
    const std::scoped_lock lock(mutex_);
    running_.swap(table);
    return table;
  };
  // Those that are outdated end here, before their successors begin.
  install(next);

  for (const MirrorPtr& mirror : mirrors) {
    auto& [copier, supervisor] = next[mirror->definition.name];
    if (!copier) copier = std::make_shared<Copier>(context_, mirror);
    if (!supervisor && is_controller)
      supervisor = std::make_shared<Supervisor>(context_, mirror, admin_, survey_);
    copier->review_soon();
    if (supervisor) supervisor->review_soon();
  }
  install(std::move(next));
}

peer::ReportMirrorsResponse Mirrors::report(const std::string& mirror) const {
  peer::ReportMirrorsResponse report;
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, running] : running_) {
    if (!mirror.empty() && name != mirror) continue;
    running.copier->report(report);
    if (running.supervisor) *report.add_supervisions() = running.supervisor->report();
  }
  return report;
}

std::vector<metrics::Reading> Mirrors::readings() const {
  metrics::Reading lag{"baton_mirror_lag_records",
                       "The offsets that the mirrored partitions which this node leads lack."};
  metrics::Reading failing{"baton_mirror_failing_partitions",
                           "Those of them that are not being copied, unless the mirror is paused."};
  metrics::Reading problems{"baton_mirror_problems",
                            "On the controller, the topics that a mirror cannot create or change, plus 1 if "
                            "it cannot copy topics, offsets or rules."};
  for (const MirrorPtr& mirror : context_.catalog().mirrors()) {
    const std::string& name = mirror->definition.name;
    const peer::ReportMirrorsResponse own = report(name);
    std::map<std::string, std::pair<double, double>> by_topic;
    for (const peer::MirroredPartition& partition : own.partitions()) {
      by_topic[partition.topic()].first += static_cast<double>(partition.lag());
      by_topic[partition.topic()].second += partition.has_lag() || mirror->is_paused ? 0 : 1;
    }
    for (const auto& [topic, sums] : by_topic) {
      lag.samples.push_back({sums.first, {{"mirror", name}, {"topic", topic}}});
      failing.samples.push_back({sums.second, {{"mirror", name}, {"topic", topic}}});
    }
    for (const peer::Supervision& each : own.supervisions())
      problems.samples.push_back(
          {static_cast<double>(each.topic_problems_size() + (each.problem().empty() ? 0 : 1)),
           {{"mirror", name}}});
  }
  return {lag, failing, problems};
}

}  // namespace baton::broker
