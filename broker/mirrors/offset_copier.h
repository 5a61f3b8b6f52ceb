#pragma once

#include "broker/mirrors/selection.h"
#include "broker/mirrors/survey.h"

namespace baton::broker {

// Gives groups here the offsets that they have at a mirror's source, no further than the copy reaches. Not
// thread-safe.
class OffsetCopier {
 public:
  struct Outcome {
    // Fails if a group may have been missed.
    Status status;
    // The topics in which an offset is about to change, with one such group.
    std::map<std::string, std::string> unstable;
    std::vector<std::string> notes;
    bool has_fewer_groups = false;  // Than the last time.
  };

  // The references must outlive it.
  OffsetCopier(const MirrorContext& context, const MirrorInfo& mirror) : context_(context), mirror_(mirror) {}

  // Blocks.
  Outcome copy(SourceCluster& source, const SourceLayout& layout, const Selection& selection,
               const MirrorReports& reports);

 private:
  Status copy_group(const SourceGroup& group, const std::vector<SourceCommit>& commits,
                    const MirrorReports& reports, Outcome& outcome);
  // The stored partition that holds a partition's records. Nothing unless this mirror is copying it.
  std::optional<TopicPartition> copy_behind(const TopicPartition& where) const;
  void send(const peer::CopyOffsetsRequest& request, Callback<Result<bool>> done) const;

  const MirrorContext& context_;
  const MirrorInfo& mirror_;
  std::set<std::string> listed_;
};

// The coordinator's side. Gives whether the group is running here, so that some offsets were left as they
// were.
//
// An offset moves back only if it is one that a mirror has copied. So a group that has gone on here,
// and then stopped, does not repeat what it has read.
void store_copied_offsets(const MirrorContext& context, const peer::CopyOffsetsRequest& request,
                          Callback<Result<bool>> done);

}  // namespace baton::broker
