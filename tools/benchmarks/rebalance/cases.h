#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace baton::bench {

struct Case {
  std::string_view name;
  // Prints its figures. Throws if a record was lost or repeated where none may be.
  void (*run)(const std::string& broker);
};

std::vector<Case> all_cases();

// The program runs itself with this flag, a broker and a group, to have a member that it can kill.
inline constexpr std::string_view kVictimFlag = "--victim";
void run_victim(const std::string& broker, const std::string& name);

}  // namespace baton::bench
