#pragma once

#include <baton/types.h>

#include <set>
#include <string>
#include <vector>

#include "tests/support/process.h"

// Each client has a small program in drivers/, and all of them take the same commands:
//
//   produce BROKER TOPIC CODEC
//       Sends each input line, "KEY VALUE", with the header codec=CODEC. Exits with 0 once all are stored.
//   trickle BROKER TOPIC
//       Sends each input line as it arrives, as an idempotent producer if the client has one. Exits with 0 at
//       the end of its input, if all are stored.
//   consume BROKER TOPIC GROUP ASSIGNOR CLIENT_ID
//       Reads as a member of the group, from the start where it has no commit. It commits before it gives up
//       a partition. At the end of its input it commits, leaves and exits with 0. The assignor "uniform"
//       selects the incremental protocol. It prints:
//         assigned PARTITION...    in addition to those that it has
//         revoked PARTITION...
//         lost PARTITION...
//         record PARTITION OFFSET KEY VALUE HEADER=TEXT
//   transact BROKER TOPIC ID
//       Starts a transactional producer. Then it makes one call for each input line:
//         begin, commit, abort
//         send VALUE       to partition 0, and waits until that is stored
//         offset GROUP N   commits N in partition 0. franz-go can do that only for a member.
//       After the start and after each call it prints "ok", or "failed: " and the cause.
//   read BROKER TOPIC
//       Prints the values of partition 0 under read_committed, and exits with 0 after the value "end".
//   work BROKER TOPIC QUEUE
//       Takes jobs as a share consumer until its input ends. It releases those whose value is "fail", accepts
//       the others, and prints for each:
//         KEY VALUE DELIVERY_COUNT MILLISECONDS_SINCE_1970
//   guess BROKER
//       Prints the release of Kafka that the client takes the broker for. Only franz-go has it.
//
// kcat and kafka-go lack transact and read. Only Java, franz-go and confluent-kafka have work.
//
// A classic member sends a heartbeat every DRIVER_HEARTBEAT_MS, or every 100 ms without that variable.
// With DRIVER_KEEPS_JOINS, the kafka-python driver mends a fault that makes that client join twice.
// The Java driver also takes a properties file's text from the variable DRIVER_PROPERTIES.
namespace baton::test::interop {

struct Driver {
  // As drivers/prepare knows it, or "sdk".
  std::string client;
  // Empty if the machine lacks the toolchain, which `lacks` then names.
  Arguments command;
  std::string lacks;

  Arguments with(const Arguments& arguments) const;
};

// Builds the driver, if this machine has not done so before.
Driver prepare_driver(const std::string& client);

using Partitions = std::set<PartitionIndex>;

// A running `consume` command, and what it has reported.
class Member {
 public:
  explicit Member(const Arguments& command);
  // Shows the driver's errors if the test is failing.
  ~Member();
  Member(const Member&) = delete;
  Member& operator=(const Member&) = delete;

  // Both fail the test if the driver has ended unasked or lost a partition.
  Partitions owned() const;
  // The `record` lines, without that word.
  std::vector<std::string> records() const;
  // How often it has had to give partitions up.
  std::size_t revocation_count() const;

  // Fails the test unless the driver ends cleanly.
  void stop();
  void kill();

 private:
  std::vector<std::string> lines() const;

  Process process_;
  bool stopped_ = false;
};

}  // namespace baton::test::interop
