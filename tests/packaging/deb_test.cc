#include <filesystem>
#include <fstream>
#include <regex>

#include "tests/support/broker_process.h"
#include "tests/support/catch.h"
#include "tests/support/skip.h"

namespace baton::test {
namespace {

std::string output_of(const Arguments& command) {
  const Outcome outcome = run_program(command);
  INFO(outcome.out << outcome.err);
  REQUIRE(outcome.exit_code == 0);
  return outcome.out;
}

TEST_CASE("the Debian package has the programs and a service and what they need") {
  SKIP_UNLESS_INSTALLED("dpkg-shlibdeps");
  const TempDir folder;
  const std::filesystem::path build = std::filesystem::path(batond_path()).parent_path().parent_path();
  output_of({"cpack", "--config", build / "CPackConfig.cmake", "-B", folder.path()});
  std::string package;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
    if (entry.path().extension() == ".deb") package = entry.path();
  }
  const std::filesystem::path root = folder.path() / "root";
  output_of({"dpkg-deb", "--raw-extract", package, root});
  for (const char* file : {"etc/baton/baton.toml", "usr/lib/systemd/system/baton.service",
                           "usr/share/bash-completion/completions/baton",
                           "usr/share/doc/baton/docs/security.md", "DEBIAN/postinst", "DEBIAN/conffiles"}) {
    INFO(file);
    CHECK(std::filesystem::exists(root / file));
  }
  const std::string version = output_of({"dpkg-deb", "--field", package, "Version"});
  CHECK(output_of({root / "usr/bin/baton", "--version"}) == "baton " + version);
  CHECK(output_of({root / "usr/bin/batond", "--version"}) == "batond " + version);
  CHECK(contains(output_of({"dpkg-deb", "--field", package, "Depends"}), "librocksdb"));
}

TEST_CASE("the packaged settings work and suggest only settings that exist") {
  const BrokerProcess broker({.flags = {"--config", "packaging/baton.toml"}});
  const std::string known = output_of({batond_path(), "--list-settings"});
  std::ifstream file("packaging/baton.toml");
  const std::regex suggestion("# ([a-z.]+) = .*");
  int suggested = 0;
  for (std::string line; std::getline(file, line);) {
    std::smatch match;
    if (!std::regex_match(line, match, suggestion)) continue;
    INFO(line);
    CHECK(contains(known, "\n" + match.str(1) + " "));
    ++suggested;
  }
  CHECK(suggested > 10);
}

TEST_CASE("the shell completes commands and flags") {
  const auto choices = [](Arguments words) {
    words.insert(
        words.begin(),
        {"bash", "-c",
         R"(source packaging/baton.bash; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _baton_complete "$1"; echo "${COMPREPLY[*]}")",
         "bash"});
    return output_of(words);
  };
  CHECK(choices({baton_path(), "v"}) == "view\n");
  CHECK(choices({baton_path(), "-b", "host:1", "group", "de"}) == "describe delete\n");
  CHECK(choices({baton_path(), "consume", "orders", "--u"}) == "--until-end --user\n");
  CHECK(choices({batond_path(), "--http"}) == "--http-listen\n");
}

}  // namespace
}  // namespace baton::test
