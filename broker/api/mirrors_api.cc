#include "broker/api/mirrors_api.h"

#include "broker/api/services.h"
#include "broker/mirrors/mirrors.h"
#include "broker/mirrors/offset_copier.h"

namespace baton::broker {

void MirrorsApi::create(MirrorDefinition mirror, bool is_dry_run, Callback<Result<MirrorPlan>> done) const {
  if (is_refused(rights_.on_cluster(AclOperation::kAlter), done)) return;
  services_.mirrors.admin().create(std::move(mirror), is_dry_run, std::move(done));
}

void MirrorsApi::alter(std::string name, MirrorChanges changes, Callback<Status> done) const {
  if (is_refused(rights_.on_cluster(AclOperation::kAlter), done)) return;
  services_.mirrors.admin().alter(std::move(name), std::move(changes), std::move(done));
}

void MirrorsApi::promote(std::string name, Promotion promotion, Callback<Status> done) const {
  if (is_refused(rights_.on_cluster(AclOperation::kAlter), done)) return;
  services_.mirrors.admin().promote(std::move(name), std::move(promotion), std::move(done));
}

void MirrorsApi::remove(std::string name, Callback<Status> done) const {
  if (is_refused(rights_.on_cluster(AclOperation::kAlter), done)) return;
  services_.mirrors.admin().remove(std::move(name), std::move(done));
}

void MirrorsApi::describe(std::string name, bool is_latest,
                          Callback<Result<std::vector<MirrorStatus>>> done) const {
  if (is_refused(rights_.on_cluster(AclOperation::kDescribe), done)) return;
  auto ask = [&mirrors = services_.mirrors, name = std::move(name),
              done = std::move(done)](const Status& caught_up) mutable {
    if (!is_refused(caught_up, done)) mirrors.survey().describe(name, std::move(done));
  };
  is_latest ? services_.mirrors.admin().catch_up(std::move(ask)) : ask({});
}

Result<peer::ReportMirrorsResponse> MirrorsApi::report(const std::string& name) const {
  BATON_TRY(rights_.to_replicate());
  return services_.mirrors.report(name);
}

void MirrorsApi::copy_offsets(const peer::CopyOffsetsRequest& request, Callback<Result<bool>> done) const {
  if (!is_refused(rights_.to_replicate(), done))
    store_copied_offsets(services_.mirrors.context(), request, std::move(done));
}

}  // namespace baton::broker
