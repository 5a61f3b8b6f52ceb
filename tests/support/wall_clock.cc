#include "tests/support/wall_clock.h"

#include <array>
#include <bit>
#include <cstdlib>
#include <fstream>

#include "tests/support/programs.h"

namespace baton::test {

WallClock::WallClock(BrokerProcess& broker) {
  std::ofstream(folder_.path() / "shift").flush();
  shift(Millis::zero());
  broker.stop();
  auto& environment = broker.options().environment;
  environment["CLOCK_SHIFT_FILE"] = folder_.path() / "shift";
  environment["LD_PRELOAD"] =
      std::filesystem::path(batond_path()).parent_path().parent_path() / "tests/libclock_shim.so";
  // AddressSanitizer otherwise insists on being loaded first.
  const char* asan_options = std::getenv("ASAN_OPTIONS");
  environment["ASAN_OPTIONS"] =
      std::string(asan_options != nullptr ? asan_options : "") + " verify_asan_link_order=0";
  broker.start();
}

// In place, since the broker has the file mapped.
void WallClock::shift(Millis by) {
  const auto bytes = std::bit_cast<std::array<char, sizeof(std::int64_t)>>(by.count());
  std::fstream(folder_.path() / "shift", std::ios::in | std::ios::out | std::ios::binary)
      .write(bytes.data(), bytes.size());
}

}  // namespace baton::test
