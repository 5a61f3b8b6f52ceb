#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/credentials.h"
#include "broker/metadata/store.h"
#include "broker/rpc/rpc_queue.h"
#include "broker/settings/tls_source.h"

namespace baton::broker {

struct EtcdOptions {
  // The members, each as HOST:PORT. At least one.
  std::vector<std::string> endpoints;
  // Goes before every key. The store's callers never see it.
  std::string prefix;
  // Without any files, there is no TLS.
  std::shared_ptr<const TlsSource> tls = std::make_shared<TlsSource>();
  UserAndPassword account{};  // Empty for none.
};

struct NodeSettings;
EtcdOptions etcd_options_of(const NodeSettings& settings);

// The store of a cluster: etcd 3.4 or later. Connects on first use.
//
// A call moves on to other members as they fail, and gives up after about 5 s with kBrokerNotAvailable; a
// commit that fails so was not applied. A commit that fails with kRequestTimedOut may have been applied, or
// may be yet. Calls that overlap may take effect in any order.
//
// A watch that has lost its member ends with kNetworkException once etcd answers again. It ends with
// kOffsetOutOfRange if its revision was compacted, and with kKafkaStorageError if it sees that etcd was
// wiped, restored or replaced.
//
// The references must outlive it. Destruction never waits for etcd: it fails the calls under way.
std::unique_ptr<MetadataStore> open_etcd_store(EtcdOptions options, Scheduler& threads, RpcQueue& queue);

}  // namespace baton::broker
