#pragma once

#include "client/admin/blocking_cluster.h"

// The settings of topics and of groups, to and from the API's messages.
namespace baton::client {

inline void copy_settings(const std::map<std::string, std::string>& from,
                          google::protobuf::Map<std::string, std::string>& to) {
  for (const auto& [name, value] : from) to[checked_text("setting", name)] = checked_text("value", value);
}

template <typename Request>
void copy_changes(const ConfigChanges& changes, Request& request) {
  copy_settings(changes.set, *request.mutable_set());
  for (const std::string& name : changes.reset) request.add_reset(checked_text("setting", name));
}

inline std::vector<ConfigEntry> entries_of(const google::protobuf::RepeatedPtrField<v1::Setting>& settings) {
  std::vector<ConfigEntry> entries;
  for (const v1::Setting& each : settings)
    entries.push_back(
        {each.name(), each.value(), static_cast<ConfigEntry::Source>(each.source()), !each.has_no_effect()});
  return entries;
}

}  // namespace baton::client
