#include "broker/mirrors/mirror_admin.h"

#include <algorithm>

#include "base/server/log.h"
#include "base/text.h"
#include "broker/metadata/changes.h"
#include "broker/metadata/schema.h"
#include "broker/mirrors/plan.h"

namespace baton::broker {
namespace {

using LinkPhase = MirrorLink::Phase;

Status check_mirror_source(const MirrorSource& source) {
  constexpr ErrorCode kCode = ErrorCode::kInvalidConfig;
  if (source.brokers.empty()) return fail(kCode, "a mirror needs the address of a broker of its source");
  for (const std::string& broker : source.brokers) BATON_TRY(parse_addresses("the source's brokers", broker));
  if (!source.tls && !(source.authority + source.certificate + source.key).empty())
    return fail(kCode, "certificates are given, but not TLS");
  if (source.certificate.empty() != source.key.empty())
    return fail(kCode, "a client certificate and its key go together");
  if (source.mechanism.empty() && source.user.empty() && source.password.empty()) return {};
  if (source.mechanism != "PLAIN" && source.mechanism != "SCRAM-SHA-256" &&
      source.mechanism != "SCRAM-SHA-512")
    return fail(kCode, "a mirror logs in with PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512, not {}",
                quote(source.mechanism));
  if (source.user.empty() || source.password.empty())
    return fail(kCode, "{} needs a user and a password", source.mechanism);
  return {};
}

// A client would otherwise retry what the source's code makes look like a passing fault of this cluster.
template <typename T>
Result<T> as_final(Result<T> outcome) {
  if (!outcome && outcome.error().code != ErrorCode::kInvalidRegularExpression)
    outcome.error().code = ErrorCode::kInvalidConfig;
  return outcome;
}

MetadataTxn write_mirror(const MirrorInfo& mirror) {
  const std::string key = schema::mirror_key(mirror.definition.name);
  return {.guards = {{key, mirror.revision}}, .writes = {{key, schema::encode_mirror(mirror)}}};
}

}  // namespace

MirrorAdmin::MirrorAdmin(const MirrorContext& context, std::stop_token stop)
    : context_(context), catalog_(context.catalog()), stop_(std::move(stop)) {}

Status MirrorAdmin::check_can_add(const std::string& name) const {
  if (!check_topic_name(name))
    return fail(ErrorCode::kInvalidRequest,
                "{} is no mirror's name: that takes ASCII letters, digits, '.', '_' and '-'", quote(name));
  BATON_TRY(catalog_.roster()->require_level(kLevelOfRelease02, "a mirror"));
  if (catalog_.find_mirror(name))
    return fail(ErrorCode::kDuplicateResource, "mirror {} already exists", quote(name));
  if (catalog_.mirrors().size() < kMaxMirrors) return {};
  return fail(ErrorCode::kInvalidRequest, "there are {} mirrors, which is the limit", kMaxMirrors);
}

Result<MirrorAdmin::Survey> MirrorAdmin::survey(const MirrorDefinition& mirror) const {
  BATON_TRY(Selection::of(mirror));
  SourceCluster source(mirror.source, "", stop_);
  BATON_ASSIGN(const SourceLayout layout, source.layout());
  if (layout.cluster_id == catalog_.cluster_id().to_string())
    return fail(
        ErrorCode::kInvalidConfig,
        "the source is this cluster, or was made from a copy of its data; a cluster cannot mirror itself");
  BATON_ASSIGN(MirrorPlan plan, plan_mirror(mirror, source, layout, catalog_, context_.topic_defaults()));
  return Survey{layout.cluster_id, std::move(plan)};
}

void MirrorAdmin::create(MirrorDefinition mirror, bool is_dry_run, Callback<Result<MirrorPlan>> done) {
  if (is_refused(check_can_add(mirror.name), done) || is_refused(check_mirror_source(mirror.source), done))
    return;
  auto store = [this, mirror, is_dry_run, done = std::move(done)](Result<Survey> found) mutable {
    if (!found) return done(std::unexpected(found.error()));
    if (is_dry_run) return done(std::move(found->plan));
    const auto plan = [this,
                       made = MirrorInfo{mirror, Uuid::random(), found->cluster_id}]() -> Result<Steps> {
      BATON_TRY(check_can_add(made.definition.name));
      return Steps{write_mirror(made)};
    };
    writer_.update_from_latest(plan,
                               answer_with(std::move(done), [name = mirror.name, found = std::move(*found)] {
                                 log::info("created mirror {} of cluster {}", name, found.cluster_id);
                                 return found.plan;
                               }));
  };
  asking_.run([this, mirror = std::move(mirror)] { return as_final(survey(mirror)); }, std::move(store));
}

void MirrorAdmin::alter(std::string name, MirrorChanges changes, Callback<Status> done) {
  auto store = [this, name, changes, done = std::move(done)](const Status& reached) mutable {
    if (is_refused(reached, done)) return;
    writer_.update_from_latest([this, name, changes] { return plan_changes(name, changes); },
                               std::move(done));
  };
  if (!changes.source) return store({});
  auto reach = [this, name = std::move(name), source = std::move(*changes.source)]() -> Status {
    BATON_TRY(check_mirror_source(source));
    BATON_ASSIGN(const MirrorPtr mirror, catalog_.find_mirror(name));
    BATON_TRY(as_final(SourceCluster(source, mirror->source_cluster, stop_).layout(std::set<std::string>())));
    return {};
  };
  asking_.run(std::move(reach), std::move(store));
}

// The mirror is written first, since that makes every node forget why its partitions had stopped.
Result<MirrorAdmin::Steps> MirrorAdmin::plan_changes(const std::string& name,
                                                     const MirrorChanges& changes) const {
  BATON_ASSIGN(const MirrorPtr before, catalog_.find_mirror(name));
  MirrorInfo mirror = *before;
  mirror.is_paused = changes.paused.value_or(mirror.is_paused);
  mirror.definition.bytes_per_second = changes.bytes_per_second.value_or(mirror.definition.bytes_per_second);
  mirror.definition.source = changes.source.value_or(mirror.definition.source);
  Steps steps = plan_edits(catalog_.topics_of(mirror), [&](const std::string& /*topic*/, MirrorLink& link) {
    if (changes.paused == false && link.phase == LinkPhase::kStopped) link.enter(LinkPhase::kCopying);
  });
  steps.insert(steps.begin(), write_mirror(mirror));
  return steps;
}

void MirrorAdmin::promote(std::string name, Promotion promotion, Callback<Status> done) {
  writer_.update_from_latest([this, name = std::move(name),
                              promotion = std::move(promotion)] { return plan_promotion(name, promotion); },
                             std::move(done));
}

Result<MirrorAdmin::Steps> MirrorAdmin::plan_promotion(const std::string& name,
                                                       const Promotion& promotion) const {
  constexpr ErrorCode kCode = ErrorCode::kInvalidRequest;
  constexpr Millis kLongestPromotion = std::chrono::days(1);
  if (!promotion.force && (promotion.timeout <= Millis::zero() || promotion.timeout > kLongestPromotion))
    return fail(kCode, "a promotion's timeout is from 1 ms to a day");
  BATON_ASSIGN(const MirrorPtr mirror, catalog_.find_mirror(name));
  std::vector<TopicPtr> topics = catalog_.topics_of(*mirror);
  std::set<std::string> missing(promotion.topics.begin(), promotion.topics.end());
  if (!missing.empty())
    std::erase_if(topics, [&](const TopicPtr& topic) { return missing.erase(topic->name) == 0; });
  if (!missing.empty())
    return fail(kCode, "mirror {} has no copy of topic {}", name, quote(*missing.begin()));
  if (topics.empty()) return fail(kCode, "mirror {} has copied no topic yet", name);

  for (const TopicPtr& topic : topics) {
    if (promotion.force || topic->mirror->phase >= LinkPhase::kSealing) continue;
    if (mirror->is_paused) return fail(kCode, "mirror {} is paused; resume it, or force the promotion", name);
    if (topic->mirror->phase == LinkPhase::kStopped)
      return fail(kCode, "topic {} has stopped, so only a forced promotion can take it: {}", topic->name,
                  topic->mirror->cause);
  }
  const TimestampMs give_up_at = promotion.force ? 0 : wall_now() + promotion.timeout.count();
  return plan_edits(topics, [&](const std::string& /*topic*/, MirrorLink& link) {
    if (link.phase >= LinkPhase::kSealing) return;
    link.enter(promotion.force ? LinkPhase::kSealing : LinkPhase::kDraining, "", give_up_at);
    link.needs_all = promotion.topics.empty();
  });
}

void MirrorAdmin::remove(std::string name, Callback<Status> done) {
  const auto plan = [this, name]() -> Result<Steps> {
    BATON_ASSIGN(const MirrorPtr mirror, catalog_.find_mirror(name));
    for (const TopicPtr& topic : catalog_.topics_of(*mirror)) {
      if (topic->is_mirrored())
        return fail(ErrorCode::kInvalidRequest,
                    "mirror {} still has topic {}; promote its topics, or pause it and delete them", name,
                    topic->name);
    }
    const std::string key = schema::mirror_key(name);
    return Steps{{.guards = {{key, mirror->revision}}, .writes = {{.key = key}}}};
  };
  writer_.update_from_latest(plan, answer_with(std::move(done), [name = std::move(name)] {
                               log::info("deleted mirror {}", name);
                               return Status();
                             }));
}

void MirrorAdmin::edit_links(std::vector<TopicPtr> topics,
                             std::function<void(const std::string&, MirrorLink&)> edit,
                             Callback<Status> done) {
  writer_.update(
      [this, topics = std::move(topics), edit = std::move(edit)] { return plan_edits(topics, edit); },
      std::move(done));
}

// Many topics share a transaction, so that they change at nearly the same moment.
MirrorAdmin::Steps MirrorAdmin::plan_edits(
    const std::vector<TopicPtr>& topics,
    const std::function<void(const std::string&, MirrorLink&)>& edit) const {
  constexpr std::size_t kTopicsPerStep = 32;
  Steps steps;
  for (const TopicPtr& known : topics) {
    const TopicPtr before = catalog_.find(known->id).value_or(nullptr);
    if (!before) continue;
    TopicInfo after = *before;
    edit(after.name, *after.mirror);
    if (after.mirror == before->mirror) continue;
    if (steps.empty() || steps.back().writes.size() == kTopicsPerStep) steps.emplace_back();
    const std::string key = schema::topic_key(after.name);
    steps.back().guards.push_back({key, before->revision});
    steps.back().writes.push_back({key, schema::encode_topic(after)});
  }
  return steps;
}

void MirrorAdmin::reshape(TopicPtr topic, SettingMap settings, std::int32_t partition_count,
                          Callback<Status> done) {
  auto plan = [this, topic = std::move(topic), settings = std::move(settings),
               partition_count]() -> Result<Steps> {
    const TopicPtr before = catalog_.find(topic->id).value_or(nullptr);
    if (!before || !before->mirror->is_fetched()) return Steps();
    BATON_ASSIGN(
        TopicInfo after,
        designer_.design_settings(*before, {.topic = before->name, .set = settings, .reset_others = true}));
    if (partition_count > after.partition_count) {
      BATON_ASSIGN(after, designer_.design_growth(after, {after.name, partition_count}));
    }
    return changes::update_topic(*before, after);
  };
  writer_.update(std::move(plan), std::move(done));
}

}  // namespace baton::broker
