#include "broker/cluster/upkeep.h"

#include <utility>

namespace baton::broker {

Upkeep::Upkeep(const NodeSettings& settings, const MetadataAccess& metadata, storage::LogStore& logs,
               ClusterClock& clock)
    : writer_(metadata),
      upgrader_(settings.node_id, metadata.catalog, writer_, logs),
      clock_reporter_(settings, metadata.catalog, writer_, clock) {}

void Upkeep::start(Callback<Status> done) {
  run_round([this, done = std::move(done)](const Status& outcome) mutable {
    run_round_later();
    done(outcome);
  });
}

void Upkeep::on_applied(const Catalog::Summary& summary) {
  if (summary.roster || summary.clocks) clock_reporter_.hear_others();
  // A fresh clock report is what shows, should etcd be restored, that it lacks the new definitions.
  const bool is_needed = summary.definitions || (summary.roster && !upgrader_.is_finished());
  if (is_needed && !is_round_due_.exchange(true)) run_round([](const Status&) {});
}

void Upkeep::run_round(Callback<Status> done) {
  writer_.take_turn([this, done = std::move(done)](const Status& /*turn*/) mutable {
    is_round_due_ = false;
    upgrader_.advance([this, done = std::move(done)](const Status& advanced) mutable {
      clock_reporter_.report([this, advanced, done = std::move(done)](const Status& reported) mutable {
        const Status& outcome = advanced ? reported : advanced;
        failures_.note(outcome);
        done(outcome);
      });
    });
  });
}

void Upkeep::run_round_later() {
  writer_.strand().post_after(ClockReporter::kInterval,
                              [this] { run_round([this](const Status&) { run_round_later(); }); });
}

}  // namespace baton::broker
