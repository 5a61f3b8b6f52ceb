#include <fmt/core.h>

#include "tests/support/catch.h"
#include "tests/support/programs.h"
#include "tests/support/skip.h"
#include "tests/tooling/checkout.h"

namespace baton::test {
namespace {

TEST_CASE("tools/run installs what is missing under the name that apt offers") {
  const Checkout checkout;
  const Outcome outcome = checkout.run({"tools/run"});
  CHECK(outcome.exit_code == 0);
  CHECK(contains(outcome.err, "installing new-name\n"));
  const std::string calls = checkout.calls();
  CHECK(calls.find(" update\n") < calls.find(" install "));
  CHECK(contains(calls, "--no-install-recommends new-name\n"));
  CHECK(contains(calls, "--target batond baton\n"));
}

TEST_CASE("tools/run leaves apt alone when nothing is missing") {
  const Checkout checkout;
  checkout.fake("dpkg-query", "echo installed");
  CHECK(checkout.run({"tools/run"}).exit_code == 0);
  CHECK_FALSE(contains(checkout.calls(), "apt-get"));
}

TEST_CASE("tools/run says what to do where a package does not exist") {
  const Checkout checkout;
  checkout.fake("apt-cache", "true");
  const Outcome outcome = checkout.run({"tools/run"});
  CHECK(outcome.exit_code == 1);
  CHECK(contains(outcome.err, "apt offers no old-name or new-name"));
  CHECK(contains(outcome.err, "docker compose up"));
  CHECK_FALSE(contains(checkout.calls(), "cmake"));
}

TEST_CASE("installing etcd turns off the service that it brings but none that was there before") {
  const Checkout checkout;
  const bool had_service = GENERATE(false, true);
  checkout.write("tools/packages.txt", "[etcd]\netcd-server\n");
  checkout.fake("apt-cache", "echo etcd-server");
  checkout.fake("systemctl", had_service ? "true" : "false");
  checkout.record_calls_of("invoke-rc.d");
  checkout.record_calls_of("update-rc.d");
  CHECK(checkout.run({"tools/scripts/install-packages", "etcd"}).exit_code == 0);
  const std::string install = "--no-install-recommends etcd-server\n";
  const std::string turn_off = "invoke-rc.d --quiet etcd stop\nupdate-rc.d etcd disable\n";
  CHECK(checkout.calls().ends_with(had_service ? install : install + turn_off));
}

TEST_CASE("tools/run becomes batond in the caller's folder with the caller's flags") {
  const Checkout checkout;
  const Process run = checkout.start({"tools/run", "--data-dir", "my data", "--no-install"}, "fakes");
  CHECK(run.wait().out ==
        fmt::format("{}\n{}\n<--data-dir><my data>", run.pid(), checkout.path("fakes").string()));
  CHECK_FALSE(contains(checkout.calls(), "apt-get"));
}

TEST_CASE("tools/test passes filters on to each chosen preset") {
  const Checkout checkout;
  CHECK(checkout.run({"tools/test", "--sanitize", "-R", "^storage:"}).exit_code == 0);
  CHECK(checkout.run({"tools/test", "--sanitize", "tsan", "-R", "^client:"}).exit_code == 0);
  const std::string calls = checkout.calls();
  CHECK(contains(calls, "ctest --preset asan -R ^storage:\n"));
  CHECK(contains(calls, "ctest --preset tsan -R ^storage:\n"));
  CHECK(contains(calls, "ctest --preset tsan -R ^client:\n"));
  CHECK_FALSE(contains(calls, "ctest --preset asan -R ^client:\n"));
}

TEST_CASE("tools/test fails when the build or a test does") {
  const Checkout checkout;
  checkout.fake(GENERATE("cmake", "ctest"), "exit 1");
  CHECK(checkout.run({"tools/test"}).exit_code == 1);
}

TEST_CASE("folders that include each other are reported with the includes") {
  SKIP_UNLESS_INSTALLED("python3");
  const Checkout checkout;
  checkout.write("code/a/one.h", "#include \"code/b/two.h\"\n");
  checkout.write("code/b/two.h", "#include \"code/c/three.h\"\n");
  CHECK(checkout.run({"tools/scripts/folder_cycles.py", "code"}).exit_code == 0);

  checkout.write("code/c/three.cc", "#include \"code/a/one.h\"\n");
  const Outcome outcome = checkout.run({"tools/scripts/folder_cycles.py", "code"});
  CHECK(outcome.exit_code == 1);
  CHECK(contains(outcome.err, "code/c/three.cc includes code/a/one.h"));
}

TEST_CASE("a remembered clang-tidy pass holds in another checkout until a header changes") {
  SKIP_UNLESS(is_installed("clang-tidy-22") || is_installed("clang-tidy-19"), "clang-tidy");
  SKIP_UNLESS_INSTALLED("python3");
  const TempDir cache;
  const auto tidy = [&](std::string_view inner_header) {
    const Checkout checkout;
    checkout.write("code/main.cc", "#include \"code/outer.h\"\n");
    checkout.write("code/outer.h", "#include \"code/inner.h\"\n");
    checkout.write("code/inner.h", inner_header);
    checkout.write("build/compile_commands.json",
                   fmt::format(R"([{{"file": "{}", "command": "c++ '-I{}'"}}])",
                               checkout.path("code/main.cc").string(), checkout.path("").string()));
    return checkout.run(
        {"tools/scripts/tidy.py", "--build-dir=build", "--cache-dir", cache.path(), "code/inner.h"});
  };

  CHECK(tidy("void good_name();\n").out == "clang-tidy: 1 to check, 0 unchanged\n");
  CHECK(tidy("void good_name();\n").out == "clang-tidy: 0 to check, 1 unchanged\n");
  for (int attempt = 0; attempt < 2; ++attempt) {
    const Outcome outcome = tidy("void BadName();\n");
    CHECK(outcome.exit_code == 1);
    CHECK(contains(outcome.out, "invalid case style for function 'BadName'"));
  }
}

TEST_CASE("clang-tidy reports on every file of a folder that it checks in one run") {
  SKIP_UNLESS(is_installed("clang-tidy-22") || is_installed("clang-tidy-19"), "clang-tidy");
  SKIP_UNLESS_INSTALLED("python3");
  const TempDir cache;
  const Checkout checkout;
  checkout.write("code/first.cc", "int* FirstName() { return 0; }\n");
  checkout.write("code/second.cc", "void SecondName() {}\n");
  const auto entry = [&](const char* file) {
    return fmt::format(R"({{"file": "{}", "command": "c++ -o code.dir/{}.o"}})", checkout.path(file).string(),
                       file);
  };
  checkout.write("build/compile_commands.json",
                 fmt::format("[{}, {}]", entry("code/first.cc"), entry("code/second.cc")));

  const Outcome outcome = checkout.run({"tools/scripts/tidy.py", "--build-dir=build", "--cache-dir",
                                        cache.path(), "code/first.cc", "code/second.cc"});
  CHECK(outcome.exit_code == 1);
  CHECK(outcome.out.find("code:\n") == outcome.out.rfind("code:\n"));
  for (const char* finding : {"'FirstName'", "use nullptr", "'SecondName'"})
    CHECK(contains(outcome.out, finding));
}

}  // namespace
}  // namespace baton::test
