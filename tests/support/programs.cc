#include "tests/support/programs.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/text.h"

namespace baton::test {
namespace {

// Found at run time: a path that was compiled in would keep checkouts from sharing ccache's results.
std::string built_program(std::string_view name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "bin" / name;
}

}  // namespace

std::string batond_path() { return built_program("batond"); }

std::string baton_path() { return built_program("baton"); }

bool is_installed(std::string_view program) {
  const char* path = std::getenv("PATH");
  return path != nullptr && std::ranges::any_of(split_list(path, ':'), [&](std::string_view folder) {
           return access((std::filesystem::path(folder) / program).c_str(), X_OK) == 0;
         });
}

}  // namespace baton::test
