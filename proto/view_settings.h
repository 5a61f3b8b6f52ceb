#pragma once

#include <baton/view.h>

#include <map>
#include <string>
#include <string_view>

#include "base/result.h"

// A view's definition as topic settings, which is how it travels and how it is stored.
namespace baton {

inline constexpr std::string_view kViewSourceSetting = "view.source";
inline constexpr std::string_view kViewMatchSetting = "view.match";
inline constexpr std::string_view kViewLanesSetting = "view.lanes";
inline constexpr std::string_view kViewTombstonesSetting = "view.tombstones";

inline constexpr std::int32_t kMaxLanes = 1024;

using ViewSettings = std::map<std::string, std::string, std::less<>>;

// Whether any setting is a view's, well spelt or not.
bool defines_view(const ViewSettings& settings);

// "matching" or "all". Parsing fails with kInvalidConfig.
std::string_view to_string(ViewTombstones tombstones);
Result<ViewTombstones> parse_view_tombstones(std::string_view text);

// Whether the view would leave out tombstones for their headers, although nobody has chosen that.
bool lacks_tombstone_choice(const ViewDefinition& view);

// These two fail with kInvalidConfig, naming the cause, unless the definition is valid.
Result<ViewSettings> settings_of_view(const ViewDefinition& view);
Result<ViewDefinition> view_of_settings(const ViewSettings& settings);

}  // namespace baton
