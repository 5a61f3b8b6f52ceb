#include "broker/support/disk_reserve.h"

#include <fcntl.h>
#include <unistd.h>

namespace baton::broker {
namespace {

constexpr off_t kReserveBytes = off_t{16} << 20;
constexpr off_t kStepBytes = off_t{256} << 10;

}  // namespace

DiskReserve::ScopedRelease::ScopedRelease(DiskReserve& reserve) : reserve_(reserve) {
  const std::scoped_lock lock(reserve_.mutex_);
  std::error_code missing;
  if (reserve_.releases_++ == 0) std::filesystem::resize_file(reserve_.file_, 0, missing);
}

DiskReserve::ScopedRelease::~ScopedRelease() {
  const std::scoped_lock lock(reserve_.mutex_);
  if (--reserve_.releases_ == 0) reserve_.take();
}

// A reserve that is short, or that the file system cannot make, is no reason to stop.
void DiskReserve::take() const {
  const int descriptor = ::open(file_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
  if (descriptor < 0) return;
  for (off_t held = 0; held < kReserveBytes; held += kStepBytes) {
    if (::fallocate(descriptor, 0, held, kStepBytes) != 0) break;
  }
  ::close(descriptor);
}

}  // namespace baton::broker
