#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "broker/etcd/client.h"
#include "broker/etcd/messages.h"

namespace baton::broker::etcd {

// Follows a prefix through one member. A silent stream says nothing about its member, so the
// watch keeps probing, and ends once it would need another stream. It belongs to the client's strand, and
// stops when it is destroyed.
class Watch : public std::enable_shared_from_this<Watch> {
 public:
  struct Context {
    const Messages& messages;
    Transport& transport;
    Client& client;
    Scheduler& scheduler;
    Executor& callbacks;  // Where the watcher runs.
  };

  // Reports what follows `after`, whose cluster id is 0 if unknown. Calls `on_end` if it ends by itself.
  Watch(Context context, std::string prefix, Position after, MetadataStore::Watcher watcher, Task on_end);
  ~Watch();

  // Call it once a shared_ptr owns the watch.
  void start() { probe(); }

 private:
  void probe();
  void probe_in(Millis delay);
  void on_probed(const Result<Answer>& answer, Revision least_revision);
  Status check_history(const Position& position, Revision least_revision);
  void open_stream(Member member);
  void drop_stream();
  void on_message(const Result<std::string>& message);
  std::vector<Entries> take_transactions(News news);
  void end(Failure failure);

  Context context_;
  std::string prefix_;
  std::shared_ptr<MetadataStore::Watcher> watcher_;
  Task on_end_;

  Revision reported_;   // The watcher is owed nothing up to here.
  Position known_;      // The furthest that etcd is known to have come.
  Entries unfinished_;  // A transaction of which more may follow.

  std::optional<Member> member_;  // Set while there is a stream.
  CallId stream_ = CallId::kNone;
  Scheduler::TimerId next_probe_ = Scheduler::TimerId::kNone;  // kNone while a probe is under way.
  bool has_opened_ = false;
  bool is_away_ = false;
};

}  // namespace baton::broker::etcd
