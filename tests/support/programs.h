#pragma once

#include <string>
#include <string_view>

namespace baton::test {

// The programs of the build that this test belongs to. Name them under the suite's NEEDS.
std::string batond_path();
std::string baton_path();

// Whether PATH has a program of this name.
bool is_installed(std::string_view program);

}  // namespace baton::test
