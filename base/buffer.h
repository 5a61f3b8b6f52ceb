#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace baton {

// Lengthens `text` without filling it, and returns the new part.
inline std::span<char> extend(std::string& text, std::size_t extra_bytes) {
  const std::size_t size = text.size() + extra_bytes;
  text.resize_and_overwrite(size, [size](char* /*data*/, std::size_t /*room*/) { return size; });
  return std::span(text).last(extra_bytes);
}

}  // namespace baton
