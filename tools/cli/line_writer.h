#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace baton::cli {

// Lines to write, back to back. A line may itself hold newlines.
class LineBuffer {
 public:
  // Append a line's bytes to this, then call end_line().
  std::string& text() { return text_; }
  void end_line();
  // The same without a newline.
  void end_part() { ends_.push_back(text_.size()); }
  void clear();

  std::string_view bytes() const { return text_; }
  // Where each line ends in bytes(), after its newline.
  std::span<const std::size_t> ends() const { return ends_; }

 private:
  std::string text_;
  std::vector<std::size_t> ends_;
};

// Writes lines without a buffer of its own, so that the caller knows exactly which have left the process.
// A reader that stalls cannot hold up a stop. Into a pipe, lines of up to PIPE_BUF bytes go whole, so they
// are neither torn by a kill nor mixed with another writer's.
class LineWriter {
 public:
  explicit LineWriter(int descriptor);

  // Returns how many lines were written in full: fewer than all after a stop request or a failure.
  std::size_t write(const LineBuffer& lines);

  bool is_file() const { return is_file_; }
  // Another program may then be writing to the terminal.
  bool is_pipe() const { return is_pipe_; }

  // False once a write has failed, also because the reader had gone.
  bool is_open() const { return error_ == 0; }

  // Throws std::system_error if a write failed, unless that was because the reader had gone.
  void throw_if_failed() const;

 private:
  // How far the next system call may write, starting at `position` in the first line of `ends`.
  std::size_t end_of_next_write(std::size_t position, std::span<const std::size_t> ends) const;

  int descriptor_;
  bool is_file_ = false;
  bool is_pipe_ = false;
  int error_ = 0;
};

}  // namespace baton::cli
