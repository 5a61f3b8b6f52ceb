#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace baton::cli {

// Turns Protobuf messages of one type into JSON.
class ProtobufDecoder {
 public:
  // `file` is a descriptor set, unless its name ends in ".proto". Without a `type`, it must define only one.
  // Throws UsageError.
  ProtobufDecoder(const std::string& file, const std::optional<std::string>& type,
                  const std::vector<std::string>& import_folders);
  ~ProtobufDecoder();

  // Takes a message by itself, or as a schema registry's serialiser frames it. It warns once of fields that
  // the schema lacks, which a later version of it may have added.
  Result<std::string> decode(std::string_view bytes);

 private:
  struct Schema;

  std::unique_ptr<Schema> schema_;
  bool has_warned_ = false;
};

}  // namespace baton::cli
