#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "base/server/metrics.h"
#include "broker/mirrors/mirror_admin.h"
#include "broker/mirrors/survey.h"

namespace baton::broker {

class Copier;
class Supervisor;

// A node's mirrors. It keeps a Copier for each, and on the controller a Supervisor too. Thread-safe.
class Mirrors {
 public:
  explicit Mirrors(const MirrorContext& context);
  ~Mirrors();

  const MirrorContext& context() const { return context_; }
  MirrorAdmin& admin() { return admin_; }
  const MirrorSurvey& survey() const { return survey_; }

  // A mirror, a topic, a leader or the controller may have changed.
  void review_soon();
  // Joins the threads. Call it while the parts that they wait for can still answer. Blocks.
  void stop();

  // This node's part of one mirror, or for an empty name of all.
  peer::ReportMirrorsResponse report(const std::string& mirror) const;
  std::vector<metrics::Reading> readings() const;

 private:
  struct Running {
    std::shared_ptr<Copier> copier;
    std::shared_ptr<Supervisor> supervisor;  // Null unless this node is the controller.
  };
  using Table = std::map<std::string, Running>;

  void review();

  const MirrorContext context_;
  std::stop_source stop_;
  MirrorAdmin admin_{context_, stop_.get_token()};
  const MirrorSurvey survey_{context_, std::bind_front(&Mirrors::report, this)};

  // Held while threads are started or joined. They call report(), which takes only the second.
  std::mutex reviewing_;
  mutable std::mutex mutex_;
  Table running_;
  std::atomic<bool> is_review_due_ = false;
  Strand strand_{context_.metadata.threads};
};

}  // namespace baton::broker
