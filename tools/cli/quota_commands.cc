#include <algorithm>

#include "tools/cli/commands.h"
#include "tools/cli/json_output.h"
#include "tools/cli/table.h"
#include "tools/cli/units.h"

namespace baton::cli {
namespace {

void require_entity(const QuotaEntity& entity) {
  if (!entity.user && !entity.client_id) fail_usage("give --for-user, --for-client-id or both");
}

std::vector<Quota> quotas_of(Admin& admin, const QuotaEntity& entity) {
  std::vector<Quota> quotas = admin.list_quotas();
  std::erase_if(quotas, [&](const Quota& quota) { return quota.entity != entity; });
  return quotas;
}

void print_quotas(const GlobalOptions& global, const std::vector<Quota>& quotas) {
  if (global.json) return print_line(to_json(quotas));
  Table table({{"USER"},
               {"CLIENT ID"},
               {"PRODUCE", Align::kRight},
               {"CONSUME", Align::kRight},
               {"REQUEST TIME", Align::kRight}});
  for (const auto& [entity, limits] : quotas) {
    std::map<std::string, std::string> shown;
    for (const auto& [name, limit] : limits) {
      shown[name] = name == kRequestPercentage ? fmt::format("{}%", limit)
                                               : format_bytes(static_cast<std::uint64_t>(limit)) + "/s";
    }
    table.add_row({entity.user.value_or(""), entity.client_id.value_or(""), shown[kProducerByteRate],
                   shown[kConsumerByteRate], shown[kRequestPercentage]});
  }
  print(table.render());
}

}  // namespace

void set_quota(const GlobalOptions& global, const QuotaOptions& options) {
  require_entity(options.entity);
  QuotaChanges changes{options.entity};
  if (options.produce_rate) changes.set[kProducerByteRate] = static_cast<double>(*options.produce_rate);
  if (options.consume_rate) changes.set[kConsumerByteRate] = static_cast<double>(*options.consume_rate);
  if (options.request_percentage) changes.set[kRequestPercentage] = *options.request_percentage;
  if (changes.set.empty()) fail_usage("give --produce, --consume or --request-time");
  Admin admin = connect(global);
  admin.alter_quota(changes);
  print_quotas(global, quotas_of(admin, options.entity));
}

void list_quotas(const GlobalOptions& global, const QuotaOptions& /*options*/) {
  print_quotas(global, connect(global).list_quotas());
}

void delete_quota(const GlobalOptions& global, const QuotaOptions& options) {
  require_entity(options.entity);
  Admin admin = connect(global);
  const std::vector<Quota> deleted = quotas_of(admin, options.entity);
  if (deleted.empty()) fail_command("there is no such quota; `baton quota list` shows them");
  admin.alter_quota(
      {.entity = options.entity, .remove = {kProducerByteRate, kConsumerByteRate, kRequestPercentage}});
  print_line(global.json ? to_json(deleted) : "Deleted the quota.");
}

}  // namespace baton::cli
