#include <filesystem>
#include <string>

#include "tests/packaging/workshop.h"
#include "tests/support/catch.h"
#include "tests/support/skip.h"

namespace baton::test {
namespace {

// Commits the sources as they are now, edits included, to a new repository. Returns its URL.
std::string publish_sources(Workshop& workshop) {
  const std::string repository = workshop.path() / "baton.git";
  workshop.set_variable("GIT_CONFIG_GLOBAL", "/dev/null");
  workshop.out({"git", "init", "--bare", "--initial-branch=main", repository});
  const auto git = [&](Arguments arguments) {
    arguments.insert(arguments.begin(),
                     {"git", "-C", build_fact("source"), "--git-dir", repository, "--work-tree=.", "-c",
                      "user.name=Test", "-c", "user.email=test@example.com"});
    workshop.out(arguments);
  };
  git({"add", "CMakeLists.txt", "cmake", "base", "proto", "storage", "coordinator", "broker", "client",
       "tools"});
  git({"commit", "--message=Snapshot"});
  return "file://" + repository;
}

TEST_CASE("a project that fetches Baton by git URL builds and runs the SDK without the server's packages") {
  SKIP_UNLESS_INSTALLED("git");
  Workshop workshop;
  Arguments definitions{"-DBATON_GIT_URL=" + publish_sources(workshop)};
  for (const char* package :
       {"RocksDB", "Boost", "CLI11", "spdlog", "tomlplusplus", "nlohmann_json", "Catch2"}) {
    definitions.push_back(std::string("-DCMAKE_DISABLE_FIND_PACKAGE_") + package + "=ON");
  }
  if (is_installed("ccache")) {
    // Relative paths are the same in every run.
    workshop.set_variable("CCACHE_BASEDIR", workshop.path());
    definitions.emplace_back("-DCMAKE_CXX_COMPILER_LAUNCHER=ccache");
  }
  const Outcome configured = workshop.configure(definitions);
  INFO(configured.err);
  REQUIRE(configured.exit_code == 0);
  CHECK(read_file(workshop.path() / "build/compile-options") ==
        "-Wall;-Wextra;-Wpedantic;-Wconversion;-Wshadow;-Werror");
  CHECK(read_file(workshop.path() / "build/CMakeCache.txt").contains("CMAKE_BUILD_TYPE:STRING=\n"));

  const std::string build_log = workshop.out({build_fact("cmake"), "--build", "build", "--parallel", "2"});
  CHECK_FALSE(build_log.contains("warning:"));
  CHECK_FALSE(build_log.contains("batond"));
  CHECK_FALSE(build_log.contains("examples"));

  workshop.set_variable("BATOND", batond_path());
  CHECK(workshop.out({"build/application"}) == "received paid\n");

  workshop.out({build_fact("cmake"), "--install", "build", "--prefix", "installed"});
  CHECK_FALSE(std::filesystem::exists(workshop.path() / "installed"));
}

}  // namespace
}  // namespace baton::test
