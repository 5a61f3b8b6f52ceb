#include "tools/cli/line_reader.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "tools/cli/stop_signal.h"

namespace baton::cli {
namespace {

constexpr std::size_t kReadBytes = std::size_t{64} << 10;
constexpr std::size_t kFirstBytes = 16;

}  // namespace

LineReader::LineReader(int descriptor, std::size_t max_line_bytes, bool allows_cr)
    : descriptor_(descriptor), max_line_bytes_(max_line_bytes), is_newline_known_(!allows_cr) {}

std::optional<Line> LineReader::next() {
  while (!stop_requested()) {
    searched_to_ = std::min(buffer_.find(newline_, searched_to_), buffer_.size());
    const bool has_newline = searched_to_ < buffer_.size();
    const std::size_t length = searched_to_ - line_start_;

    if (!is_newline_known_ && (has_newline || has_ended_ || length > max_line_bytes_)) {
      is_newline_known_ = true;
      if (has_newline || !buffer_.contains('\r')) continue;
      newline_ = '\r';
      searched_to_ = 0;
    } else if (is_skipping_ && line_start_ < buffer_.size()) {
      take(length);
      is_skipping_ = !has_newline;
    } else if (length > max_line_bytes_) {
      is_skipping_ = true;
      return Line{.number = ++lines_returned_, .is_too_long = true};
    } else if (has_newline || (has_ended_ && length > 0)) {
      return Line{.number = ++lines_returned_, .text = take(length)};
    } else if (has_ended_) {
      break;
    } else if (wait_for(descriptor_, POLLIN) == Wait::kReady) {
      read_more();
    }
  }
  return std::nullopt;
}

bool LineReader::left_input_unread() {
  pollfd input{.fd = descriptor_, .events = POLLIN};
  if (!has_ended_ && poll(&input, 1, 0) > 0) read_more();
  return line_start_ < buffer_.size();
}

void LineReader::read_more() {
  buffer_.erase(0, line_start_);
  searched_to_ -= line_start_;
  line_start_ = 0;

  std::array<char, kReadBytes> chunk;
  const ssize_t count = read(descriptor_, chunk.data(), chunk.size());
  if (count < 0) {
    if (errno == EINTR || errno == EAGAIN) return;
    throw std::system_error(errno, std::generic_category(), "cannot read the input");
  }
  has_ended_ = count == 0;
  buffer_.append(chunk.data(), static_cast<std::size_t>(count));
  if (lines_returned_ == 0) first_bytes_ = buffer_.substr(0, kFirstBytes);
}

std::string_view LineReader::take(std::size_t length) {
  const std::string_view text = std::string_view(buffer_).substr(line_start_, length);
  line_start_ = std::min(line_start_ + length + 1, buffer_.size());
  searched_to_ = line_start_;
  return text;
}

}  // namespace baton::cli
