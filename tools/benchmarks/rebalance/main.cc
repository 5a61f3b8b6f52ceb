// Measures rebalances of real consumers. Each case gets a new batond with default settings.
#include <baton/testing.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <exception>

#include "tools/benchmarks/rebalance/cases.h"

int main(int argc, char** argv) {
  namespace bench = baton::bench;
  const std::vector<std::string> words(argv + 1, argv + argc);
  const std::vector<bench::Case> cases = bench::all_cases();
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    if (words.size() == 3 && words[0] == bench::kVictimFlag) {
      bench::run_victim(words[1], words[2]);
      return 0;
    }
    for (const std::string& word : words) {
      if (std::ranges::count(cases, word, &bench::Case::name) > 0) continue;
      fmt::print(stderr, "rebalance_benchmark: there is no case '{}'; see tools/bench --help\n", word);
      return 2;
    }
    for (const bench::Case& each : cases) {
      if (!words.empty() && std::ranges::count(words, each.name) == 0) continue;
      fmt::print("{}\n", each.name);
      each.run(baton::testing::Broker().address());
    }
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "rebalance_benchmark: {}\n", error.what());
    return 1;
  }
}
