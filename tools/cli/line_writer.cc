#include "tools/cli/line_writer.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <system_error>

#include "tools/cli/stop_signal.h"

namespace baton::cli {

void LineBuffer::end_line() {
  text_ += '\n';
  end_part();
}

void LineBuffer::clear() {
  text_.clear();
  ends_.clear();
}

LineWriter::LineWriter(int descriptor) : descriptor_(descriptor) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) error_ = errno;
  is_file_ = S_ISREG(status.st_mode);
  is_pipe_ = S_ISFIFO(status.st_mode);
}

std::size_t LineWriter::write(const LineBuffer& lines) {
  std::span<const std::size_t> unwritten = lines.ends();
  std::size_t position = 0;
  while (!unwritten.empty() && error_ == 0 && wait_for(descriptor_, POLLOUT) == Wait::kReady) {
    const std::size_t length = end_of_next_write(position, unwritten) - position;
    const ssize_t count = ::write(descriptor_, lines.bytes().substr(position).data(), length);
    if (count < 0) {
      if (errno != EINTR && errno != EAGAIN) error_ = errno;
      continue;
    }
    position += static_cast<std::size_t>(count);
    unwritten = {std::ranges::upper_bound(unwritten, position), unwritten.end()};
  }
  return lines.ends().size() - unwritten.size();
}

void LineWriter::throw_if_failed() const {
  if (error_ == 0 || error_ == EPIPE || error_ == ECONNRESET) return;
  throw std::system_error(error_, std::generic_category(), "cannot write the output");
}

std::size_t LineWriter::end_of_next_write(std::size_t position, std::span<const std::size_t> ends) const {
  if (is_file_) return ends.back();
  // A pipe that polls as writable takes PIPE_BUF bytes without blocking.
  const std::size_t limit = position + PIPE_BUF;
  const auto first_beyond = std::ranges::upper_bound(ends, limit);
  return first_beyond == ends.begin() ? limit : *std::prev(first_beyond);
}

}  // namespace baton::cli
