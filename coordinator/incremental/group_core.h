#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "coordinator/groups/group_offsets.h"
#include "coordinator/groups/member_table.h"
#include "coordinator/incremental/hand_offs.h"
#include "coordinator/incremental/load_meter.h"
#include "coordinator/incremental/plan_timer.h"

namespace baton::coordinator {

// Each must outlive the group.
struct GroupHost {
  const Options& options;
  const TopicCatalog& topics;
  GroupOffsets& offsets;
  History& history;
  const AskForEnds& ask_for_ends;
};

// What GroupCore needs from the code that speaks to one kind of member.
class MemberAdapter {
 public:
  virtual ~MemberAdapter() = default;

  virtual void notify(const std::string& member_id, News news, Step& step) = 0;
  // The member is being removed, for the reason in `why`.
  virtual void dismiss(const std::string& member_id, const Failure& why, Step& step) = 0;
  // Whether the member is known to be running, so that a newcomer with its instance id is refused.
  virtual bool is_running(const std::string& member_id) const = 0;
};

StoredParticipant with_requested(StoredParticipant member, RequestedSubscription requested);

// The part of an incremental group that is the same for every kind of member. It adds, changes and removes
// members in all of its components together, and turns a request's changes into a plan, news and records.
class GroupCore {
 public:
  using Adapters = std::function<MemberAdapter&(MemberKind)>;

  GroupCore(std::string group_id, const GroupHost& group_host, Adapters adapters);
  GroupCore(const GroupCore&) = delete;
  GroupCore& operator=(const GroupCore&) = delete;

  // Rebuilds the other components from `state`.
  void resume(Step& step);

  // Adds a member without announcing it or planning for it.
  void insert(const std::string& member_id, StoredParticipant member);
  // Adds a member, or lets it succeed the static member that has its instance id.
  Status admit(const std::string& member_id, StoredParticipant member, Step& step);
  void revise(const std::string& member_id, StoredParticipant member, Step& step);
  void part(const std::string& member_id, Parting parting, const std::string& reason, Step& step);
  // As for MemberTable::Remove.
  void remove(const std::string& member_id, const std::string& why, Step& step,
              std::optional<TimestampMs> stopped_at = std::nullopt);

  // Both add a cause to the history. A change also calls for a new plan.
  void note_cause(const std::string& cause, Step& step);
  void note_change(const std::string& cause, Step& step);
  // Ends every request that may have changed something.
  void conclude(Step& step);
  // Has conclude() tell the member if it is to have no partitions, once no plan is pending.
  void report_if_idle(const std::string& member_id);
  // As for Planner::impose().
  void impose_assignor(std::string_view assignor, Step& step);
  void set_paused(bool paused, Step& step);
  void flush(Step& step);

  const std::string id;
  const GroupHost host;
  StoredState state;
  MemberTable member_table;
  Planner planner;
  PlanTimer plan_timer;
  LoadMeter load_meter;
  HandOffs hand_offs;

 private:
  MemberAdapter& adapter_of(const std::string& member_id) { return adapters_(state.member(member_id).kind); }
  void dismiss(const std::string& member_id, ErrorCode code, std::string_view why, Step& step);
  void find_idle_members();

  const Adapters adapters_;
  std::set<std::string> maybe_idle_;
  bool must_find_idle_ = false;  // Saves going through `maybe_idle_` after every request.
};

}  // namespace baton::coordinator
