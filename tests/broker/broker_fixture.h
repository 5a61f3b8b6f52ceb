#pragma once

#include <future>
#include <memory>
#include <string>
#include <vector>

#include "broker/api/groups_api.h"
#include "broker/api/records_api.h"
#include "broker/api/topics_api.h"
#include "broker/broker.h"
#include "tests/support/temp_dir.h"

namespace baton::broker {

// A broker's core in the test's process, driven as a door would drive it.
class BrokerFixture {
 public:
  BrokerFixture();
  ~BrokerFixture();

  // Stops the broker, if it runs, and starts it with `settings`.
  Status restart();
  void stop();

  // With every right.
  Api api() const { return broker->context().api_for(Rights::unlimited()); }

  Result<TopicPtr> create(NewTopic topic);

  // Sends each request without waiting for the one before.
  std::vector<ProduceReply> produce_all(std::vector<ProduceRequest> requests);
  std::vector<std::future<ProduceReply>> begin_produces(std::vector<ProduceRequest> requests);
  Result<Stored> produce(const std::string& topic, PartitionIndex partition, const std::string& value);

  // All on one session. Its positions follow the replies, as on a gRPC stream.
  std::future<FetchReply> begin_fetch(FetchRequest request);
  FetchReply fetch(FetchRequest request) { return begin_fetch(std::move(request)).get(); }
  void end_fetch_wait();

  test::TempDir folder;
  NodeSettings settings;
  std::unique_ptr<Broker> broker;

 private:
  std::shared_ptr<ThreadPool> loop_;
  std::shared_ptr<FetchSession> fetch_session_;
};

// One batch of one record.
std::string batch_of(const std::string& value);

// Each record of a reply, as in "orders/0@5=paid".
std::vector<std::string> records_in(FetchReply reply);

}  // namespace baton::broker
