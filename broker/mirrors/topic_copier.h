#pragma once

#include "broker/mirrors/mirror_admin.h"
#include "broker/mirrors/selection.h"

namespace baton::broker {

// Creates a source's topics and views here, and keeps their settings and partition counts in step. Not
// thread-safe.
class TopicCopier {
 public:
  // The references must outlive it.
  TopicCopier(const MirrorContext& context, const MirrorInfo& mirror, MirrorAdmin& admin)
      : context_(context), mirror_(mirror), admin_(admin) {}

  // Unless `is_thorough`, it asks only about the topics that are new, have grown or have a problem. Blocks.
  Status copy(SourceCluster& source, const SourceLayout& layout, const Selection& selection,
              bool is_thorough);

  // By topic, as of the last time that each was looked at.
  const std::map<std::string, std::string>& problems() const { return problems_; }
  std::vector<std::string> notes() const;

 private:
  bool is_settled(const std::string& name, const SourceLayout::Topic& at_source, bool is_thorough) const;
  Status copy_topic(const std::string& name, const SourceLayout::Topic& at_source,
                    const CopiedSettings& copied);
  Status copy_view(const std::string& name, const CopiedSettings& copied);

  const MirrorContext& context_;
  const MirrorInfo& mirror_;
  MirrorAdmin& admin_;
  std::map<std::string, std::string> problems_;
  std::map<std::string, std::vector<std::string>> notes_;
};

}  // namespace baton::broker
