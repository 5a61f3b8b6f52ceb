#pragma once

#include <optional>
#include <string>

#include "broker/api/api.h"
#include "broker/monitor/lag_monitor.h"
#include "coordinator/incremental/api.h"

namespace baton::broker {

// Consumer groups and their offsets.
class GroupsApi : ApiArea {
 public:
  using ApiArea::ApiArea;

  Result<NodeInfo> find_coordinator(std::string_view group) const;

  // Takes any request of coordinator/api.h or coordinator/incremental/api.h.
  template <typename Request>
  void submit(Request request, coordinator::ReplyCallback<Request> done) const;
  // Has an effect only for the link of an attachment that was allowed.
  void detach(std::string group, std::string member, std::shared_ptr<coordinator::MemberLink> link) const;
  // Returns whether the group cares, so that the door must also tell of the connection's end.
  bool note_connection(coordinator::ConnectionNews news) const;
  // For clients that know only commits. A partition that was added after the group began consuming its topic
  // has its first offset in place of one, so that a consumer which would start at the end skips nothing.
  void fetch_starting_offsets(coordinator::FetchOffsetsRequest request,
                              Callback<Result<coordinator::FetchedOffsets>> done) const;

  // The settings of any group, a queue too, whether or not it exists yet. The changes' `topic` is its name.
  Result<std::vector<DescribedSetting>> describe_settings(const std::string& group) const;
  void configure(SettingChanges changes, bool must_be_queue, Callback<Status> done) const;

  void measure_lag(const std::string& group, Callback<Result<GroupLag>> done) const;
  std::optional<LagSample> latest_lag(const std::string& group) const;
};

}  // namespace baton::broker
