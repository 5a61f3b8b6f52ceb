#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/descriptor.h"
#include "tests/support/host.h"
#include "tests/support/process.h"
#include "tests/support/temp_dir.h"

namespace baton::test {

// A real etcd on free loopback ports, which it keeps across restarts. The program is `$BATON_TEST_ETCD`, or
// else `etcd` on PATH. Members count from 0. A member that cannot start throws, which fails the test.
class EtcdCluster {
 public:
  // Returns once every member answers.
  explicit EtcdCluster(int members = 1);
  // The same with one member on each host. With `tls_flags`, such as --cert-file, clients must use TLS.
  explicit EtcdCluster(const std::vector<Host>& hosts, Arguments tls_flags = {});

  // Where clients connect: HOST:PORT, and for endpoints() all of them with commas between.
  const std::string& endpoint(int member) const;
  std::string endpoints() const;
  int size() const;
  // The current run, for SIGSTOP and SIGCONT. Only while started.
  Process& process(int member);

  // SIGKILL, and waits for the end. Does nothing to a member that is not started.
  void kill(int member);
  // Starts again on the same data. Returns once the running members answer, or at once if they are too few
  // for a quorum. Paused members do not count as running.
  void start(int member);
  // The same without waiting.
  void launch(int member);
  // For every later start.
  void add_flag(std::string flag) { flags_.push_back(std::move(flag)); }

  // Kills every member, erases their data and starts them again.
  void wipe();
  // The same, but they start with a snapshot that etcdctl has saved.
  void restore(const std::filesystem::path& snapshot);

 private:
  struct Port {
    // A free port on loopback, or else `usual`.
    Port(const Host& host, int usual);

    Descriptor reservation;
    std::string address;
  };

  struct Member {
    std::string name;
    Host host;
    Port client;
    Port peer;
    std::optional<Port> health;  // In plain text, where `client` is not.
    std::unique_ptr<Process> process;
  };

  Member& at(int member);
  void erase_data();
  Arguments identity_flags(const Member& member) const;
  void launch(Member& member);
  void wait_until_ready() const;

  Arguments flags_;
  TempDir folder_;
  std::vector<Member> members_;
};

}  // namespace baton::test
