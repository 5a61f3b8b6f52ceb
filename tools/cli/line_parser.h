#pragma once

#include <baton/producer_record.h>

#include <optional>
#include <string_view>

#include "tools/cli/commands.h"

namespace baton::cli {

// Turns the lines that `produce` reads into records.
class LineParser {
 public:
  // `options` must outlive it. `partition_count` is the topic's, if the records keep their partitions.
  LineParser(const ProduceOptions& options, std::int32_t partition_count)
      : options_(options), partition_count_(partition_count) {}

  // Whether the input is an empty file as some editors save one.
  bool is_only_a_mark(std::string_view first_bytes) const;
  // Fails if the input's start shows that none of it can be sent as it was meant.
  Status check_start(std::string_view first_bytes, std::string_view first_line) const;

  // Null for a line that is to be skipped. The record borrows from `line`, until the next call.
  Result<const ProducerRecord*> parse(std::string_view line);

 private:
  Result<std::string_view> clean(std::string_view line) const;
  Status split(std::string_view line);
  Status read_json(std::string_view line);
  std::unexpected<Failure> refuse(std::string_view cause) const;

  const ProduceOptions& options_;
  const std::int32_t partition_count_;
  ProducerRecord record_{.topic = options_.topic};
};

}  // namespace baton::cli
