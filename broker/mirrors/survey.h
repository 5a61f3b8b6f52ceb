#pragma once

#include <functional>
#include <map>

#include "baton/peer/mirrors.pb.h"
#include "broker/mirrors/context.h"

namespace baton::broker {

// What the nodes that answered have said of their mirrors.
struct MirrorReports {
  // Null unless its leader has answered.
  const peer::MirroredPartition* find(const TopicPartition& where) const;

  std::map<TopicPartition, peer::MirroredPartition> partitions;
  std::map<std::string, peer::Supervision> supervisions;  // By mirror.
};

// Asks every node how its part of the mirrors is going. Thread-safe, and no call blocks.
class MirrorSurvey {
 public:
  using Report = std::function<peer::ReportMirrorsResponse(const std::string& mirror)>;

  // `context` must outlive it. `report_own` gives this node's part.
  MirrorSurvey(const MirrorContext& context, Report report_own)
      : context_(context), report_own_(std::move(report_own)) {}

  // An empty name stands for all mirrors.
  void ask(const std::string& mirror, Callback<MirrorReports> done) const;
  void describe(const std::string& mirror, Callback<Result<std::vector<MirrorStatus>>> done) const;

 private:
  const MirrorContext& context_;
  const Report report_own_;
};

}  // namespace baton::broker
