#pragma once

#include <memory>
#include <set>

#include "base/server/strand.h"
#include "tests/replication/surroundings.h"

namespace baton::broker::simulation {

// One node's way to the metadata store. A call that takes too long fails, and may still take effect later.
class StoreClient final : public MetadataStore {
 public:
  StoreClient(Surroundings& world, NodeId node, Scheduler& process)
      : world_(world),
        node_(node),
        changes_(world.channel(Surroundings::kStore, node)),
        callbacks_(process) {}
  ~StoreClient() override;

  void read(std::string prefix, Callback<Result<Entries>> done) override {
    call(&MetadataStore::read, std::move(prefix), std::move(done));
  }
  void commit(MetadataTxn transaction, Callback<Result<std::optional<Revision>>> done) override {
    call(&MetadataStore::commit, std::move(transaction), std::move(done));
  }
  void grant_lease(Millis time_to_live, Callback<Result<Lease>> done) override {
    call(&MetadataStore::grant_lease, time_to_live, std::move(done));
  }
  void renew_lease(LeaseId lease, Callback<Result<bool>> done) override {
    call(&MetadataStore::renew_lease, lease, std::move(done));
  }
  void revoke_lease(LeaseId lease, Callback<Status> done) override {
    call(&MetadataStore::revoke_lease, lease, std::move(done));
  }
  WatchId watch(std::string prefix, Revision after, Watcher watcher) override;
  void cancel(WatchId watch, Callback<bool> done) override {
    world_.store->cancel(watch, callbacks_.bind(std::move(done)));
  }
  void interrupt() override {}

 private:
  // Each call has its own connection, so calls can overtake each other.
  template <typename Argument, typename T>
  void call(void (MetadataStore::*method)(Argument, Callback<Result<T>>), Argument argument,
            Callback<Result<T>> done) {
    constexpr Millis kTimeout{1000};
    const auto answer = [waiting =
                             std::make_shared<Callback<Result<T>>>(std::move(done))](Result<T> outcome) {
      if (*waiting) std::exchange(*waiting, nullptr)(std::move(outcome));
    };
    callbacks_.post_after(
        kTimeout, [answer] { answer(fail(ErrorCode::kRequestTimedOut, "the store did not answer")); });
    auto reply = [back = world_.channel(Surroundings::kStore, node_), deliver = callbacks_.bind(answer)](
                     Result<T> outcome) { back->send(std::bind_front(deliver, std::move(outcome))); };
    world_.channel(node_, Surroundings::kStore)
        ->send([&store = *world_.store, method, argument = std::move(argument), reply] {
          (store.*method)(argument, reply);
        });
  }

  Surroundings& world_;
  const NodeId node_;
  const std::shared_ptr<Channel> changes_;
  std::set<WatchId> watches_;
  Strand callbacks_;
};

}  // namespace baton::broker::simulation
