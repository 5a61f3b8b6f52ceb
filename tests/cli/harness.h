#pragma once

#include <baton/admin.h>

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/broker_process.h"
#include "tests/support/catch.h"
#include "tests/support/descriptor.h"
#include "tests/support/lines.h"
#include "tests/support/process.h"
#include "tests/support/temp_dir.h"

namespace baton::test {

// Runs `baton` to its end, with no broker named.
Outcome run_baton(const Arguments& arguments, std::string input = {});

// A real broker, and the real `baton` program pointed at it.
class Cli {
 public:
  explicit Cli(BrokerOptions options = {});

  BrokerProcess& broker() { return broker_; }
  // For checking on a command without the CLI's help.
  Admin& admin() { return admin_; }

  Outcome run(const Arguments& arguments, std::string input = {}) const;
  // The output of a command that must succeed.
  std::string out(const Arguments& arguments, std::string input = {}) const;
  // The error output of a command that must fail with exit code 1.
  std::string failure(const Arguments& arguments, std::string input = {}) const;

  // Standard input stays open.
  std::unique_ptr<Process> start(const Arguments& arguments) const;
  std::unique_ptr<Process> start_writing_to(const std::filesystem::path& output,
                                            const Arguments& arguments) const;

  // Whether the group is stable with this many members and `partitions` shared evenly among them.
  bool has_settled(const std::string& group, std::size_t members, std::size_t partitions);
  // The sum of the group's offsets.
  Offset committed(const std::string& group);

 private:
  Arguments command(const Arguments& arguments) const;

  BrokerProcess broker_;
  Admin admin_;
};

// A named pipe that is held open at both ends, so that writers come and go without a reader seeing its end.
class NamedPipe {
 public:
  NamedPipe();

  std::filesystem::path path() const { return folder_.path() / "pipe"; }
  bool is_full() const;
  // Removes and returns what it holds.
  std::string drain();
  void close() { descriptor_.close(); }

 private:
  TempDir folder_;
  Descriptor descriptor_;
};

// The compact JSON at a pointer such as "/members/0/host", with sorted keys.
std::string json_at(std::string_view document, const std::string& pointer = "");

// The lines "N:N" for N from `first` up to, but not including, `last`.
std::string numbered_lines(int first, int last);

// A condition for Process::wait_for_out().
Process::Condition has_lines(std::ptrdiff_t count);

void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace baton::test
