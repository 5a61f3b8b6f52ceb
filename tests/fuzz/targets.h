#pragma once

#include <cstddef>
#include <cstdint>

// The fuzz targets. Each returns 0, or ends the process if the input breaks a promise. They have libFuzzer's
// signature and plain names, so that the `run` script can link either one as its entry point.
extern "C" {

// A request's frame, without its size.
int fuzz_request(const std::uint8_t* data, std::size_t size);

// A byte of options, and then what a client produced or a segment holds.
int fuzz_batch(const std::uint8_t* data, std::size_t size);
}
