#include "broker/mirrors/topic_copier.h"

#include "broker/metadata/await.h"
#include "broker/topics/topic_admin.h"
#include "proto/view_settings.h"

namespace baton::broker {

Status TopicCopier::copy(SourceCluster& source, const SourceLayout& layout, const Selection& selection,
                         bool is_thorough) {
  std::vector<std::string> names = selection.topics_in(layout);
  std::erase_if(
      names, [&](const std::string& name) { return is_settled(name, layout.topics.at(name), is_thorough); });
  BATON_ASSIGN(const auto settings, source.settings(names));
  problems_.clear();
  if (is_thorough) notes_.clear();
  const SettingMap defaults = context_.topic_defaults();
  // A view needs its source.
  std::ranges::stable_partition(names,
                                [&](const std::string& name) { return !layout.topics.at(name).is_internal; });
  for (const std::string& name : names) {
    if (!settings.contains(name)) continue;
    const auto copy_one = [&]() -> Status {
      BATON_ASSIGN(const std::optional<CopiedSettings> copied,
                   copy_settings(name, layout, settings.at(name), defaults));
      if (!copied) return {};
      BATON_TRY(check_name_is_free(context_.catalog(), mirror_.id, name, *copied));
      notes_[name] = copied->notes;
      return copied->is_view() ? copy_view(name, *copied) : copy_topic(name, layout.topics.at(name), *copied);
    };
    const Status copied = copy_one();
    if (!copied) problems_[name] = copied.error().message;
    // The metadata store is away, and each further topic would wait for it too.
    if (!copied && is_retriable(copied.error().code) && settings.at(name)) return copied;
  }
  return {};
}

bool TopicCopier::is_settled(const std::string& name, const SourceLayout::Topic& at_source,
                             bool is_thorough) const {
  const TopicPtr here = context_.catalog().find(name).value_or(nullptr);
  if (!here || !here->mirror || here->mirror->mirror_id != mirror_.id) return false;
  // Its partitions find out for themselves that the source has another topic of that name.
  const bool is_another = !here->mirror->source_id.is_nil() && here->mirror->source_id != at_source.id;
  if (!here->mirror->is_fetched() || is_another) return true;
  return !is_thorough && !problems_.contains(name) && here->partition_count >= std::ssize(at_source.leaders);
}

Status TopicCopier::copy_topic(const std::string& name, const SourceLayout::Topic& at_source,
                               const CopiedSettings& copied) {
  const auto partition_count = static_cast<std::int32_t>(at_source.leaders.size());
  const NewTopic wanted{.name = name,
                        .partitions = partition_count,
                        .settings = copied.settings,
                        .mirror = MirrorLink{mirror_.id, at_source.id, wall_now()}};
  BATON_ASSIGN(const TopicPtr here, await(context_.topics, &TopicAdmin::ensure_topic, wanted));
  // Somebody may have been quicker.
  BATON_TRY(check_name_is_free(context_.catalog(), mirror_.id, name, copied));
  if (here->settings == copied.settings && here->partition_count >= partition_count) return {};
  return await(admin_, &MirrorAdmin::reshape, here, copied.settings, partition_count);
}

Status TopicCopier::copy_view(const std::string& name, const CopiedSettings& copied) {
  if (context_.catalog().find(name)) return {};
  BATON_ASSIGN(const ViewDefinition view, view_of_settings(copied.settings));
  const TopicPtr source = context_.catalog().find(view.source).value_or(nullptr);
  if (!source || !source->mirror || source->mirror->mirror_id != mirror_.id)
    return fail(ErrorCode::kInvalidConfig, "it is a view of topic {}, which this mirror does not copy",
                view.source);
  // A view that is deleted here after the promotion stays deleted.
  if (source->is_mirrored())
    BATON_TRY(await(context_.topics, &TopicAdmin::ensure_topic,
                    NewTopic{.name = name, .settings = copied.settings}));
  return {};
}

std::vector<std::string> TopicCopier::notes() const {
  std::vector<std::string> all;
  for (const auto& [name, some] : notes_) all.insert(all.end(), some.begin(), some.end());
  return all;
}

}  // namespace baton::broker
