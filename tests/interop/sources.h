#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>

#include "tests/interop/driver.h"
#include "tests/support/cluster.h"

namespace baton::test::interop {

// Three nodes that speak Kafka's protocol, for a mirror to copy. Their ids run from 1.
class Source {
 public:
  virtual ~Source() = default;
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  virtual std::string address(int node) = 0;
  virtual void kill(int node) = 0;
  // It need not be ready when this returns.
  virtual void start(int node) = 0;

  std::vector<std::string> addresses() { return {address(1), address(2), address(3)}; }
  std::string brokers() { return address(1) + "," + address(2) + "," + address(3); }
  // With three replicas.
  void create_topic(const std::string& name, std::int32_t partitions, const Settings& settings = {});
};

std::unique_ptr<Source> start_baton_source();
// `tools` has Apache Kafka's own classes.
std::unique_ptr<Source> start_kafka_source(const Driver& tools);

}  // namespace baton::test::interop
