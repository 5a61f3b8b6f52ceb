#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace baton::testing {

// A child process. Destruction kills it and waits.
class Child {
 public:
  explicit Child(pid_t pid) : pid_(pid) {}
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  pid_t pid() const { return pid_; }
  // Does nothing once the process has ended.
  void signal(int number);
  // Nothing while it runs; then as a shell reports it, 128 plus the signal's number if one ended it.
  std::optional<int> exit_code();

 private:
  void reap(int flags);

  pid_t pid_;
  std::optional<int> exit_code_;
};

// A temporary folder and a process group that last no longer than this object, or this process.
//
// POSIX cannot tie a child's life to its parent's. So a small shell leads the group, and waits for the end of
// a pipe that only this process writes to; the kernel closes that however the process ends.
class Sandbox {
 public:
  // Throws std::system_error, as does spawn().
  Sandbox();
  ~Sandbox();

  const std::filesystem::path& folder() const { return folder_; }

  // Starts a program in the group, found on PATH unless it has a '/'. All that it prints is added to
  // `output`.
  pid_t spawn(const std::vector<std::string>& arguments, const std::filesystem::path& output) const;

 private:
  void start_guard();
  void clear_away();

  std::filesystem::path folder_;
  int lifeline_ = -1;
  std::optional<Child> guard_;
};

}  // namespace baton::testing
