#pragma once

#include <sched.h>
#include <sys/mount.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <utility>

namespace baton::test {

// A small file system over a folder. Only this thread, and the threads and processes that it starts, see it.
class SmallDisk {
 public:
  explicit SmallDisk(std::filesystem::path folder)
      : folder_(std::move(folder)),
        mounted_(unshare(CLONE_NEWNS) == 0 && mount("", "/", "", MS_REC | MS_PRIVATE, "") == 0 &&
                 mount("small", folder_.c_str(), "tmpfs", 0, "size=48m") == 0) {}
  ~SmallDisk() { umount2(folder_.c_str(), MNT_DETACH); }
  SmallDisk(const SmallDisk&) = delete;
  SmallDisk& operator=(const SmallDisk&) = delete;

  // False without root.
  bool is_mounted() const { return mounted_; }

  // Takes the last free bytes, as another program might.
  void fill() const {
    std::ofstream filler(folder_ / "filler", std::ios::app);
    while (filler << std::string(4096, 'x') << std::flush) {
    }
  }

  void make_room() const { std::filesystem::remove(folder_ / "filler"); }

 private:
  std::filesystem::path folder_;
  bool mounted_;
};

}  // namespace baton::test
