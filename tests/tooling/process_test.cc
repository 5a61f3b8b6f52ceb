#include "tests/support/process.h"

#include <fstream>
#include <optional>
#include <thread>

#include "tests/support/catch.h"
#include "tests/support/temp_dir.h"

namespace baton::test {
namespace {

// A zombie counts as gone: reaping an orphan is up to init.
bool is_gone(const std::string& pid) {
  std::string status;
  std::getline(std::ifstream("/proc/" + pid + "/stat"), status);
  return status.empty() || status.contains(") Z ");
}

TEST_CASE("a process can fill both of its outputs while it reads a large input") {
  const std::string input(8 << 20, 'x');
  const Outcome outcome = run_program({"tee", "/dev/stderr"}, input);
  CHECK(outcome.exit_code == 0);
  CHECK((outcome.out == input));
  CHECK((outcome.err == input));
}

TEST_CASE("input that a process never reads does no harm") {
  CHECK(run_program({"sh", "-c", "exit 3"}, std::string(1 << 20, 'x')).exit_code == 3);
}

TEST_CASE("a test can hold a conversation with a process") {
  Process cat({"cat"}, {.keep_input_open = true});
  cat.write("one\n");
  REQUIRE(cat.wait_for_out("one\n"));
  cat.write("two\n");
  cat.close_input();
  CHECK(cat.wait().out == "one\ntwo\n");
  CHECK_FALSE(cat.wait_for_out("three"));
}

TEST_CASE("a process gets its input file and environment and folder") {
  const TempDir folder;
  std::ofstream(folder.path() / "input") << "text";
  const Process shell({"sh", "-c", "echo $GREETING; ls; cat"}, {.input_file = folder.path() / "input",
                                                                .environment = {{"GREETING", "hello"}},
                                                                .working_directory = folder.path()});
  CHECK(shell.wait().out == "hello\ninput\ntext");
}

TEST_CASE("closing a process's output breaks its pipe") {
  Process yes({"yes"});
  REQUIRE(yes.wait_for_out("y\n"));
  yes.close_output();
  CHECK(yes.wait().exit_code == 128 + SIGPIPE);
}

TEST_CASE("a process outlives the thread that started it") {
  std::optional<Process> cat;
  std::thread([&] { cat.emplace(Arguments{"cat"}, ProcessOptions{.keep_input_open = true}); }).join();
  cat->write("alive");
  REQUIRE(cat->wait_for_out("alive"));
  CHECK(cat->stop(SIGINT).exit_code == 128 + SIGINT);
}

TEST_CASE("destroying a process ends its descendants") {
  std::string descendant;
  {
    const Process shell({"sh", "-c", "sleep 1000 & printf '%s.' $!; wait"});
    REQUIRE(shell.wait_for_out("."));
    descendant = std::to_string(std::stoi(shell.out()));
    REQUIRE_FALSE(is_gone(descendant));
  }
  CHECK(eventually([&] { return is_gone(descendant); }));
}

TEST_CASE("a missing program is named") {
  const Outcome outcome = run_program({"/no/such/program"});
  CHECK(outcome.exit_code == 127);
  CHECK(outcome.err == "cannot run /no/such/program\n");
}

}  // namespace
}  // namespace baton::test
