// Preloaded into a batond, this moves its wall clock by the milliseconds in the file that CLOCK_SHIFT_FILE
// names. Other clocks, and the C library's own reading of this one, stay right, so that timeouts still work.
#include <fcntl.h>
#include <sys/mman.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <ctime>

std::chrono::system_clock::time_point std::chrono::system_clock::now() noexcept {
  static const auto* const shift_ms = static_cast<const std::atomic<std::int64_t>*>(
      mmap(nullptr, sizeof(std::int64_t), PROT_READ, MAP_SHARED,
           open(std::getenv("CLOCK_SHIFT_FILE"), O_RDONLY | O_CLOEXEC), 0));
  timespec real{};
  clock_gettime(CLOCK_REALTIME, &real);
  return time_point(seconds(real.tv_sec) + nanoseconds(real.tv_nsec) + milliseconds(shift_ms->load()));
}
