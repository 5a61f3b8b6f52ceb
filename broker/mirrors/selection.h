#pragma once

#include <memory>
#include <string>
#include <vector>

#include "broker/metadata/catalog.h"
#include "broker/mirrors/source_cluster.h"

namespace re2 {
class RE2;
}

// Which of a source's topics and groups a mirror takes, and what the topics become here.
namespace baton::broker {

class Selection {
 public:
  // Fails with kInvalidRegularExpression.
  static Result<Selection> of(const MirrorDefinition& mirror);

  // Sorted.
  std::vector<std::string> topics_in(const SourceLayout& layout) const;
  bool takes_group(const std::string& id) const;

 private:
  // Null takes all.
  std::shared_ptr<const re2::RE2> topics_;
  std::shared_ptr<const re2::RE2> groups_;
};

struct CopiedSettings {
  bool is_view() const;

  SettingMap settings;
  std::vector<std::string> notes;  // About those that Baton cannot honour.
};

// The topic's own settings, and those of the source's defaults without which the copy would keep or take
// other records than the source does. Nothing for a topic that is the source's own.
Result<std::optional<CopiedSettings>> copy_settings(const std::string& topic, const SourceLayout& layout,
                                                    const Result<std::vector<SourceSetting>>& at_source,
                                                    const SettingMap& defaults);

// Fails if the name is taken here by anything but that view, or this mirror's copy.
Status check_name_is_free(const Catalog& catalog, const Uuid& mirror_id, const std::string& topic,
                          const CopiedSettings& copied);

}  // namespace baton::broker
