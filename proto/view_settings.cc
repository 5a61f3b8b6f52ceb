#include "proto/view_settings.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "proto/ids.h"
#include "proto/record_matcher.h"
#include "proto/support/text.h"

namespace baton {
namespace {

constexpr ErrorCode kInvalid = ErrorCode::kInvalidConfig;

std::unexpected<Failure> bad_lanes(std::string_view given) {
  return fail(kInvalid, "a view has 1 to {} lanes, not {}", kMaxLanes, quote(given));
}

Status check_view(const ViewDefinition& view) {
  if (view.source.empty()) return fail(kInvalid, "a view needs a source ({})", kViewSourceSetting);
  if (const Status named = check_topic_name(view.source); !named) {
    return fail(kInvalid, "the view's source is no topic: {}", named.error().message);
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

Result<ViewSettings> settings_of_view(const ViewDefinition& view) {
  BATON_TRY(check_view(view));
  return ViewSettings{{std::string(kViewSourceSetting), view.source},
                      {std::string(kViewMatchSetting), fmt::to_string(fmt::join(view.match, ";"))},
                      {std::string(kViewLanesSetting), std::to_string(view.lanes)}};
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
    } else {
      return fail(kInvalid, "a view has only the settings {}, {} and {}, and not {}", kViewSourceSetting,
                  kViewMatchSetting, kViewLanesSetting, quote(name));
    }
  }
  BATON_TRY(check_view(view));
  return view;
}

}  // namespace baton
