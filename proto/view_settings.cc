#include "proto/view_settings.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/ids.h"
#include "base/text.h"
#include "proto/record_matcher.h"

namespace baton {
namespace {

std::unexpected<Failure> bad_lanes(std::string_view given) {
  return fail(ErrorCode::kInvalidConfig, "a view has 1 to {} lanes, not {}", kMaxLanes, quote(given));
}

Status check_view(const ViewDefinition& view) {
  if (view.source.empty())
    return fail(ErrorCode::kInvalidConfig, "a view needs a source ({})", kViewSourceSetting);
  if (const Status named = check_topic_name(view.source); !named) {
    return fail(ErrorCode::kInvalidConfig, "the view's source is no topic: {}", named.error().message);
  }
  if (view.lanes < 1 || view.lanes > kMaxLanes) return bad_lanes(std::to_string(view.lanes));
  BATON_TRY(RecordMatcher::compile(view.match));
  return {};
}

}  // namespace

bool defines_view(const ViewSettings& settings) {
  return std::ranges::any_of(settings,
                             [](const auto& setting) { return setting.first.starts_with("view."); });
}

std::string_view to_string(ViewTombstones tombstones) {
  return tombstones == ViewTombstones::kAll ? "all" : "matching";
}

Result<ViewTombstones> parse_view_tombstones(std::string_view text) {
  for (const ViewTombstones choice : {ViewTombstones::kMatching, ViewTombstones::kAll}) {
    if (equals_ignoring_case(trim(text), to_string(choice))) return choice;
  }
  return fail(ErrorCode::kInvalidConfig, "a view keeps 'all' tombstones or the 'matching' ones, not {}",
              quote(text));
}

bool lacks_tombstone_choice(const ViewDefinition& view) {
  const Result<RecordMatcher> matcher = RecordMatcher::compile(view.match);
  return !view.tombstones && matcher && matcher->looks_at_headers();
}

Result<ViewSettings> settings_of_view(const ViewDefinition& view) {
  BATON_TRY(check_view(view));
  ViewSettings settings{{std::string(kViewSourceSetting), view.source},
                        {std::string(kViewMatchSetting), fmt::to_string(fmt::join(view.match, ";"))},
                        {std::string(kViewLanesSetting), std::to_string(view.lanes)}};
  if (view.tombstones) settings.emplace(kViewTombstonesSetting, to_string(*view.tombstones));
  return settings;
}

Result<ViewDefinition> view_of_settings(const ViewSettings& settings) {
  ViewDefinition view;
  for (const auto& [name, value] : settings) {
    if (name == kViewSourceSetting) {
      view.source = trim(value);
    } else if (name == kViewMatchSetting) {
      for (const std::string_view condition : split_list(value, ';')) view.match.emplace_back(condition);
    } else if (name == kViewLanesSetting) {
      const std::optional<std::int64_t> lanes = parse_integer(trim(value));
      if (!lanes || !std::in_range<std::int32_t>(*lanes)) return bad_lanes(value);
      view.lanes = static_cast<std::int32_t>(*lanes);
    } else if (name == kViewTombstonesSetting) {
      if (trim(value).empty()) continue;
      BATON_ASSIGN(view.tombstones, parse_view_tombstones(value));
    } else {
      return fail(ErrorCode::kInvalidConfig, "a view has only the settings {}, {}, {} and {}, and not {}",
                  kViewSourceSetting, kViewMatchSetting, kViewLanesSetting, kViewTombstonesSetting,
                  quote(name));
    }
  }
  BATON_TRY(check_view(view));
  return view;
}

}  // namespace baton
