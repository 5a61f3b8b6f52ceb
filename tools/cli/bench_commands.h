#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tools/cli/connection.h"

namespace baton::cli {

struct BenchOptions {
  std::string topic;
  std::uint64_t value_bytes = 1000;
  bool keyed = false;
  std::optional<std::int64_t> count;
  std::optional<std::int32_t> seconds;
  std::optional<std::int32_t> rate;
  // The producer's, except in bench_consume().
  ClientProperties properties;
  // Only for bench_latency(), which has both.
  ClientProperties consumer_properties;
};

// Each prints its progress, and then its figures. A request to stop ends it early, with those so far.
void bench_produce(const GlobalOptions& global, const BenchOptions& options);
void bench_consume(const GlobalOptions& global, const BenchOptions& options);
void bench_latency(const GlobalOptions& global, const BenchOptions& options);

}  // namespace baton::cli
