#pragma once

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "tests/support/process.h"
#include "tests/support/temp_dir.h"

namespace baton::test {

// A copy of the scripts in an otherwise empty project, where a test can stand in for system programs.
class Checkout {
 public:
  Checkout() {
    std::filesystem::create_directories(path("tools"));
    for (const char* name : {"tools/cluster", "tools/run", "tools/test", "tools/scripts", ".clang-tidy"}) {
      std::filesystem::copy(name, path(name), std::filesystem::copy_options::recursive);
    }
    write("tools/packages.txt",
          "[build]\nhere\n# A comment.\nold-name new-name\n\n[etcd]\nhere\n[test]\nfor-tests\n");
    fake("dpkg-query", R"(case "$*" in *here) echo installed ;; *) exit 1 ;; esac)");
    fake("apt-cache", "printf '%s\\n' new-name old-name-doc for-tests");
    fake("sudo", R"(exec "$@")");
    for (const char* program : {"apt-get", "cmake", "ctest"}) record_calls_of(program);
    write_script("build/bin/batond", R"(echo $$; pwd; printf '<%s>' "$@")");
  }

  std::filesystem::path path(std::string_view name) const { return root_ / name; }

  void write(std::string_view name, std::string_view text) const {
    std::filesystem::create_directories(path(name).parent_path());
    std::ofstream(path(name)) << text;
  }

  void fake(const std::string& program, std::string_view body) const {
    write_script("fakes/" + program, body);
  }

  void record_calls_of(const std::string& program) const {
    fake(program, fmt::format(R"(echo "{} $*" >>'{}')", program, path("calls").string()));
  }

  // The command lines that the stand-ins were given.
  std::string calls() const { return run_program({"cat", path("calls")}).out; }

  Process start(Arguments arguments, std::string_view folder = ".") const {
    arguments[0] = path(arguments[0]);
    const std::string search_path = fmt::format("{}:{}", path("fakes").string(), std::getenv("PATH"));
    return Process(arguments, {.environment = {{"PATH", search_path}}, .working_directory = path(folder)});
  }

  Outcome run(const Arguments& arguments) const { return start(arguments).wait(); }

 private:
  void write_script(std::string_view name, std::string_view body) const {
    write(name, fmt::format("#!/bin/sh\n{}\n", body));
    std::filesystem::permissions(path(name), std::filesystem::perms::owner_all);
  }

  TempDir folder_;
  std::filesystem::path root_ = std::filesystem::canonical(folder_.path()) / "a checkout";
};

}  // namespace baton::test
