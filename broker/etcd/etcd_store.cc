#include "broker/etcd/etcd_store.h"

#include <algorithm>
#include <atomic>
#include <iterator>
#include <map>
#include <utility>

#include "base/server/strand.h"
#include "broker/etcd/watch.h"
#include "broker/settings/node_settings.h"

namespace baton::broker {
namespace etcd {
namespace {

// A lease may have little more than a second left, and both other members may have to be asked.
constexpr Millis kRenewalPatience{200};

// etcd limits a page by its keys, so each page's length is chosen from the size of the one before.
constexpr std::int64_t kFirstPageLength = 32;
constexpr std::int64_t kMaxPageGrowth = 4;
constexpr std::int64_t kPageBytes = 4 << 20;
// How often a read starts again because its revision was compacted between two pages.
constexpr int kMaxReadRestarts = 3;

std::int64_t next_page_length(const std::vector<Entry>& page) {
  std::int64_t bytes = 1;
  for (const Entry& entry : page) bytes += std::ssize(entry.key) + std::ssize(*entry.value);
  return std::clamp<std::int64_t>(std::ssize(page) * kPageBytes / bytes, 1,
                                  std::ssize(page) * kMaxPageGrowth);
}

// Talks to etcd on one strand and calls back on another, so that a callback never runs in the middle of the
// client's work.
class EtcdStore final : public MetadataStore {
 public:
  EtcdStore(EtcdOptions options, Scheduler& threads, RpcQueue& queue)
      : callbacks_(threads),
        strand_(threads),
        messages_(std::move(options.prefix)),
        transport_(options.endpoints, options.tls, std::move(options.account), queue, strand_),
        client_(std::move(options.endpoints), messages_.probe(), transport_, strand_) {}

  ~EtcdStore() override {
    interrupt();
    strand_.finish();
    callbacks_.finish();
  }

  void read(std::string prefix, Callback<Result<Entries>> done) override {
    strand_.post([this, read = Read{std::move(prefix), as_callback(std::move(done))}]() mutable {
      read_page(std::move(read), kFirstPageLength);
    });
  }

  void commit(MetadataTxn transaction, Callback<Result<std::optional<Revision>>> done) override {
    strand_.post([this, transaction = std::move(transaction), done = as_callback(std::move(done))]() mutable {
      if (const Status valid = transaction.check(); !valid) return done(std::unexpected(valid.error()));
      client_.ask_once(messages_.transaction(transaction), {},
                       parsed_by(Messages::parse_commit, std::move(done)));
    });
  }

  WatchId watch(std::string prefix, Revision after, Watcher watcher) override {
    const WatchId id{++last_watch_};
    strand_.post([this, id, prefix = std::move(prefix), after, watcher = std::move(watcher)]() mutable {
      const Watch::Context context{messages_, transport_, client_, strand_, callbacks_};
      watches_[id] = std::make_shared<Watch>(context, std::move(prefix), Position{cluster_id_, after},
                                             std::move(watcher), [this, id] { watches_.erase(id); });
      watches_[id]->start();
    });
    return id;
  }

  void cancel(WatchId watch, Callback<bool> done) override {
    strand_.post(
        [this, watch, done = as_callback(std::move(done))]() mutable { done(watches_.erase(watch) > 0); });
  }

  // A grant that is carried out twice leaves a lease without keys, which expires.
  void grant_lease(Millis time_to_live, Callback<Result<Lease>> done) override {
    ask(Messages::grant(time_to_live), {}, parsed_by(Messages::parse_grant, as_callback(std::move(done))));
  }

  void renew_lease(LeaseId lease, Callback<Result<bool>> done) override {
    ask(Messages::renewal(lease), {.patience = kRenewalPatience},
        parsed_by(Messages::parse_renewal, as_callback(std::move(done))));
  }

  void revoke_lease(LeaseId lease, Callback<Status> done) override {
    if (lease == LeaseId::kNone) return as_callback(std::move(done))({});
    ask(Messages::revocation(lease), {},
        [done = as_callback(std::move(done))](const Result<Answer>& answer) mutable {
          if (answer || Messages::is_unknown_lease(answer.error())) return done({});
          done(std::unexpected(answer.error()));
        });
  }

  void list_alarms(Callback<Result<std::vector<std::string>>> done) override {
    auto ask_for_alarms = [this, done = as_callback(std::move(done))](const Result<Answer>& probed) mutable {
      if (!probed) return done(std::unexpected(probed.error()));
      client_.ask(Messages::alarm_list(), {}, [done = std::move(done)](const Result<Answer>& answer) mutable {
        // Some versions show them only to root.
        done(Messages::parse_alarms(answer ? answer->body : ""));
      });
    };
    ask(messages_.probe(), {}, std::move(ask_for_alarms));
  }

  void interrupt() override {
    strand_.post([this] { client_.close(); });
  }

 private:
  struct Read {
    std::string prefix;
    Callback<Result<Entries>> done;
    Entries found;
    int restarts = 0;
  };

  // Makes `done` run on the strand for callbacks.
  template <typename T>
  Callback<T> as_callback(Callback<T> done) {
    return [this, done = std::move(done)](T outcome) mutable {
      callbacks_.post(
          [done = std::move(done), outcome = std::move(outcome)]() mutable { done(std::move(outcome)); });
    };
  }

  template <typename T>
  static Callback<Result<Answer>> parsed_by(Result<T> (*parse)(const std::string&),
                                            Callback<Result<T>> done) {
    return [parse, done = std::move(done)](const Result<Answer>& answer) mutable {
      done(answer ? parse(answer->body) : std::unexpected(answer.error()));
    };
  }

  void ask(Request request, const Route& route, Callback<Result<Answer>> done) {
    strand_.post([this, request = std::move(request), route, done = std::move(done)]() mutable {
      client_.ask(std::move(request), route, std::move(done));
    });
  }

  void read_page(Read read, std::int64_t length) {
    const std::vector<Entry>& found = read.found.entries;
    Request request = messages_.range(read.prefix, found.empty() ? read.prefix : found.back().key + '\0',
                                      read.found.revision, length);
    client_.ask(std::move(request), {}, [this, read = std::move(read)](const Result<Answer>& answer) mutable {
      on_page(std::move(read), answer ? messages_.parse_page(answer->body) : std::unexpected(answer.error()));
    });
  }

  void on_page(Read read, Result<Page> page) {
    if (!page && page.error().code == ErrorCode::kOffsetOutOfRange && ++read.restarts <= kMaxReadRestarts) {
      read.found = {};
      return read_page(std::move(read), kFirstPageLength);
    }
    if (!page) return read.done(std::unexpected(page.error()));
    if (read.found.revision == kAbsent) {
      read.found.revision = page->position.revision;
      cluster_id_ = page->position.cluster_id;
    }
    const std::int64_t next_length = page->has_more ? next_page_length(page->entries) : 0;
    std::ranges::move(page->entries, std::back_inserter(read.found.entries));
    if (!page->has_more) return read.done(std::move(read.found));
    read_page(std::move(read), next_length);
  }

  Strand callbacks_;
  Strand strand_;  // Owns what follows.
  const Messages messages_;
  Transport transport_;
  Client client_;
  std::map<WatchId, std::shared_ptr<Watch>> watches_;
  std::uint64_t cluster_id_ = 0;  // Of the last read, which a new watch continues.
  std::atomic<std::uint64_t> last_watch_ = 0;
};

}  // namespace
}  // namespace etcd

EtcdOptions etcd_options_of(const NodeSettings& settings) {
  const SecuritySettings& security = settings.security;
  return {settings.cluster.etcd_endpoints,
          settings.cluster.etcd_prefix,
          security.etcd_tls,
          {security.etcd_user, security.etcd_password}};
}

std::unique_ptr<MetadataStore> open_etcd_store(EtcdOptions options, Scheduler& threads, RpcQueue& queue) {
  return std::make_unique<etcd::EtcdStore>(std::move(options), threads, queue);
}

}  // namespace baton::broker
