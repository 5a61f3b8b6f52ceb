#pragma once

#include <baton/mirror.h>

#include "broker/api/api.h"

namespace baton::peer {
class CopyOffsetsRequest;
class ReportMirrorsResponse;
}  // namespace baton::peer

namespace baton::broker {

// Mirrors. Any node takes any call. A call about one mirror fails with kResourceNotFound if there is none.
class MirrorsApi : ApiArea {
 public:
  using ApiArea::ApiArea;

  void create(MirrorDefinition mirror, bool is_dry_run, Callback<Result<MirrorPlan>> done) const;
  void alter(std::string name, MirrorChanges changes, Callback<Status> done) const;
  void promote(std::string name, Promotion promotion, Callback<Status> done) const;
  void remove(std::string name, Callback<Status> done) const;
  // An empty name stands for all. If `is_latest`, it first catches up with the metadata store.
  void describe(std::string name, bool is_latest, Callback<Result<std::vector<MirrorStatus>>> done) const;

  // For other nodes.
  Result<peer::ReportMirrorsResponse> report(const std::string& name) const;
  void copy_offsets(const peer::CopyOffsetsRequest& request, Callback<Result<bool>> done) const;
};

}  // namespace baton::broker
