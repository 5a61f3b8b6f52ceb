#include "tests/support/temp_dir.h"

#include <system_error>

#include "client/testing/harness/harness.h"

namespace baton::test {

TempDir::TempDir() : path_(harness::make_temporary_folder()) {}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace baton::test
