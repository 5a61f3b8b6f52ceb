#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace baton::cli {

struct Line {
  // From 1.
  std::int64_t number = 0;
  // Every byte before the newline. Empty if the line is too long.
  std::string_view text;
  bool is_too_long = false;
};

// Splits what arrives on a descriptor at each '\n', and changes nothing else. Holds one line at most, plus
// one read.
class LineReader {
 public:
  // A line over `max_line_bytes` is reported as soon as it passes that size, and the rest of it is skipped.
  // With `allows_cr`, lines end at '\r' instead if the input has no '\n' within that size.
  LineReader(int descriptor, std::size_t max_line_bytes, bool allows_cr);

  // Waits for a line, which is valid until the next call. The last one needs no newline. Returns nothing at
  // the end of the input and once a stop is requested. Throws std::system_error if reading fails.
  std::optional<Line> next();

  // Enough of the input's start to tell its encoding, as far as it has been read.
  std::string_view first_bytes() const { return first_bytes_; }

  // After a stop: whether input had arrived that next() did not return.
  bool left_input_unread();

 private:
  // Appends one read to the buffer.
  void read_more();
  // Removes `length` bytes and the newline after them, if there is one.
  std::string_view take(std::size_t length);

  int descriptor_;
  std::size_t max_line_bytes_;
  char newline_ = '\n';
  bool is_newline_known_;
  std::string first_bytes_;
  std::string buffer_;
  // In `buffer_`: where the next line starts, and how far it is known to have no newline.
  std::size_t line_start_ = 0;
  std::size_t searched_to_ = 0;
  std::int64_t lines_returned_ = 0;
  bool is_skipping_ = false;
  bool has_ended_ = false;
};

}  // namespace baton::cli
