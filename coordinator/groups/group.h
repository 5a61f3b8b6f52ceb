#pragma once

#include <memory>
#include <string>

#include "coordinator/classic/classic_group.h"
#include "coordinator/groups/connections.h"
#include "coordinator/groups/group_offsets.h"
#include "coordinator/groups/history.h"
#include "coordinator/incremental/incremental_group.h"

namespace baton::coordinator {

// One group: its offsets, its history, and its members under whichever protocol they need. It becomes
// incremental when a member or consumer.assignor needs that, and classic again when none does.
class Group {
 public:
  // The references must outlive the group.
  Group(const std::string& id, const Options& options, const TopicCatalog& topics,
        const AskForEnds& ask_for_ends)
      : offsets(id, topics, options.max_offset_metadata_bytes),
        history(id),
        id_(id),
        host_{options, topics, offsets, history, ask_for_ends},
        classic_(id, options, history) {}

  // Restore each record in any order, then resume().
  void restore(offsets_topic::Record record);
  void resume(Step& step);

  GroupType type() const { return incremental_ ? GroupType::kIncremental : GroupType::kClassic; }
  GroupMembers& members();
  const GroupMembers& members() const;
  // Null while the group is classic.
  IncrementalGroup* incremental() { return incremental_.get(); }

  GroupDescription describe() const;
  Instant next_deadline() const;
  void expire(Step& step);

  // Before a request for which it matters who assigns. It applies consumer.assignor.
  void follow_settings(Step& step);
  void note_connection(const ConnectionNews& news, const Step& step);
  // For a request from an incremental member. One that `joins` makes the group incremental.
  Result<IncrementalGroup*> incremental_for(const std::string& member_id, bool joins, Step& step);
  // Before a classic join. It makes an empty group classic, unless consumer.assignor applies to the member,
  // or the member asks for the `load` assignor, which makes any group incremental.
  Status prepare_for(const JoinRequest& request, Step& step);
  // After any request. It grants the partitions that waited for a transaction, and makes the group classic if
  // no member needs it to be incremental.
  void conclude(Step& step);

  Result<Outcomes> commit(CommitRequest request, Step& step);
  Status pause(bool paused, Step& step);
  // As in ClassicGroup.
  void record_emptying(Step& step) { classic_.record_emptying(step); }
  // Deletes the records, other than the offsets, of a group that has no members.
  void erase(Step& step);

  bool holds_nothing() const { return !members().was_joined() && offsets.empty(); }

  GroupOffsets offsets;
  History history;

 private:
  ConsumerGroupSettings settings() const { return host_.topics.settings_of(id_); }
  bool assigns_itself() const;
  IncrementalGroup& make_incremental();
  Status become_incremental(Step& step);
  void become_classic(Step& step);

  const std::string id_;
  const GroupHost host_;
  ClassicGroup classic_;  // Empty while the group is incremental.
  std::unique_ptr<IncrementalGroup> incremental_;
  std::unique_ptr<Connections> connections_;  // Null until there is news of one.
};

}  // namespace baton::coordinator
