#include "tests/packaging/workshop.h"

#include <baton/properties.h>

#include <fstream>
#include <iterator>

#include "tests/support/catch.h"
#include "tests/support/programs.h"

namespace baton::test {
namespace {

constexpr Millis kBuildPatience = std::chrono::minutes(9);

}  // namespace

std::filesystem::path build_folder() {
  return std::filesystem::path(batond_path()).parent_path().parent_path();
}

std::string build_fact(const std::string& name) {
  std::map<std::string, std::string> facts;
  for_each_property_in_file(build_folder() / "tests/packaging.properties",
                            [&](auto fact, auto value) { facts.emplace(fact, value); });
  return facts.at(name);
}

std::string read_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>()};
}

Workshop::Workshop() {
  std::filesystem::copy(build_fact("source") + "/tests/packaging/application", path() / "application");
}

std::filesystem::path Workshop::write(const std::string& name, std::string_view bytes) const {
  std::ofstream(path() / name, std::ios::binary) << bytes;
  return path() / name;
}

Outcome Workshop::run(const Arguments& arguments) const {
  return Process(arguments, {.environment = environment_, .working_directory = path()}).wait(kBuildPatience);
}

std::string Workshop::out(const Arguments& arguments) const {
  const Outcome outcome = run(arguments);
  INFO(arguments.front() << " printed:\n" << outcome.out << outcome.err);
  REQUIRE(outcome.exit_code == 0);
  return outcome.out;
}

Outcome Workshop::configure(const Arguments& definitions) const {
  Arguments command{build_fact("cmake"), "-GNinja", "-Sapplication", "-Bbuild"};
  command.push_back("-DCMAKE_CXX_COMPILER=" + build_fact("compiler"));
  command.insert(command.end(), definitions.begin(), definitions.end());
  return run(command);
}

}  // namespace baton::test
