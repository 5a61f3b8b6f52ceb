#include "broker/etcd/watch.h"

#include <algorithm>
#include <utility>

#include "base/server/log.h"

namespace baton::broker::etcd {
namespace {

// With a probe's patience, how long a silent member goes unnoticed.
constexpr Millis kProbeInterval{400};
constexpr Millis kPauseBeforeReopening{20};

}  // namespace

Watch::Watch(Context context, std::string prefix, Position after, MetadataStore::Watcher watcher, Task on_end)
    : context_(context),
      prefix_(std::move(prefix)),
      watcher_(std::make_shared<MetadataStore::Watcher>(std::move(watcher))),
      on_end_(std::move(on_end)),
      reported_(after.revision),
      known_(after) {}

Watch::~Watch() {
  context_.scheduler.cancel(next_probe_);
  drop_stream();
}

void Watch::probe() {
  next_probe_ = Scheduler::TimerId::kNone;
  // The stream may overtake the answer, which can only be held to what was known before.
  const Revision least_revision = std::max(known_.revision, reported_);
  context_.client.ask(context_.messages.probe(), {.first = member_},
                      [watch = weak_from_this(), least_revision](const Result<Answer>& answer) {
                        if (const auto self = watch.lock()) self->on_probed(answer, least_revision);
                      });
}

void Watch::probe_in(Millis delay) {
  context_.scheduler.cancel(next_probe_);
  next_probe_ = context_.scheduler.post_at(context_.scheduler.now() + delay, [this] { probe(); });
}

void Watch::on_probed(const Result<Answer>& answer, Revision least_revision) {
  if (context_.client.is_closed()) return;
  probe_in(kProbeInterval);
  const Result<Page> page =
      answer ? context_.messages.parse_page(answer->body) : std::unexpected(answer.error());
  if (!page) {
    if (!std::exchange(is_away_, true)) log::warn("{}; still trying", page.error().message);
    return;
  }
  if (std::exchange(is_away_, false)) log::info("etcd answers again");
  if (const Status same = check_history(page->position, least_revision); !same) return end(same.error());
  if (member_ == answer->member) return;
  // etcd may have been restored meanwhile, and other writers may have raised its revision since.
  if (std::exchange(has_opened_, true))
    return end({ErrorCode::kNetworkException, "the watch lost its member of etcd"});
  open_stream(answer->member);
}

Status Watch::check_history(const Position& position, Revision least_revision) {
  if (known_.cluster_id != 0 && position.cluster_id != known_.cluster_id) {
    return fail(ErrorCode::kKafkaStorageError, "etcd was replaced: its cluster id was {:x} and is now {:x}",
                known_.cluster_id, position.cluster_id);
  }
  if (position.revision < least_revision) {
    return fail(ErrorCode::kKafkaStorageError,
                "etcd was wiped or restored: its revision went back from {} to {}", least_revision,
                position.revision);
  }
  known_ = position;
  return {};
}

// Starts one revision early. A compaction at the very revision where a watch starts takes that revision's
// deletions with it, and older versions of etcd do not say so.
void Watch::open_stream(Member member) {
  member_ = member;
  stream_ = context_.transport.open_stream(member, context_.messages.watch(prefix_, reported_),
                                           [this](const Result<std::string>& message) {
                                             const auto keeper = shared_from_this();
                                             on_message(message);
                                           });
}

void Watch::drop_stream() {
  context_.transport.cancel(std::exchange(stream_, CallId::kNone));
  member_.reset();
  unfinished_ = {};
}

void Watch::on_message(const Result<std::string>& message) {
  Result<News> news = message ? context_.messages.parse_news(*message) : std::unexpected(message.error());
  if (!news || news->kind == News::Kind::kEnded) {
    drop_stream();
    if (next_probe_ != Scheduler::TimerId::kNone) probe_in(kPauseBeforeReopening);
    return;
  }
  if (news->kind == News::Kind::kCompacted) {
    return end(
        fail(ErrorCode::kOffsetOutOfRange, "the changes after revision {} are no longer kept", reported_)
            .error());
  }
  // The next message waits for the watcher, so that a slow one leaves its backlog in etcd.
  context_.callbacks.post([context = context_, stream = stream_, watcher = watcher_,
                           transactions = take_transactions(std::move(*news))]() mutable {
    for (Entries& transaction : transactions) (*watcher)(std::move(transaction));
    context.scheduler.post([context, stream] { context.transport.read_next(stream); });
  });
}

// Gives the transactions that `news` completes.
std::vector<Entries> Watch::take_transactions(News news) {
  std::vector<Entries> complete;
  const auto finish_transaction = [&] {
    if (unfinished_.entries.empty()) return;
    reported_ = unfinished_.revision;
    complete.push_back(std::exchange(unfinished_, {}));
  };
  for (Entry& change : news.changes) {
    if (change.revision <= reported_) continue;
    if (change.revision != unfinished_.revision) finish_transaction();
    unfinished_.revision = change.revision;
    unfinished_.entries.push_back(std::move(change));
  }
  if (news.kind != News::Kind::kFragment) finish_transaction();
  if (news.kind == News::Kind::kProgress) reported_ = std::max(reported_, news.revision);
  return complete;
}

void Watch::end(Failure failure) {
  context_.callbacks.post([watcher = std::move(watcher_), failure = std::move(failure)]() mutable {
    (*watcher)(std::unexpected(std::move(failure)));
  });
  on_end_();
}

}  // namespace baton::broker::etcd
