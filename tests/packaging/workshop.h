#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "tests/support/process.h"
#include "tests/support/temp_dir.h"

namespace baton::test {

std::filesystem::path build_folder();
// One of the facts about this build that CMakeLists.txt lists.
std::string build_fact(const std::string& name);

std::string read_file(const std::filesystem::path& path);

// A folder outside the tree, with a copy of the user's project in application/.
class Workshop {
 public:
  Workshop();

  const std::filesystem::path& path() const { return folder_.path(); }
  void set_variable(const std::string& name, const std::string& value) { environment_[name] = value; }
  // Returns the new file's path.
  std::filesystem::path write(const std::string& name, std::string_view bytes) const;

  // Runs a program in the folder, and allows it the time that a build takes.
  Outcome run(const Arguments& arguments) const;
  // The output of a program that must succeed.
  std::string out(const Arguments& arguments) const;
  // Configures application/ into build/.
  Outcome configure(const Arguments& definitions) const;

 private:
  TempDir folder_;
  std::map<std::string, std::string> environment_;
};

}  // namespace baton::test
