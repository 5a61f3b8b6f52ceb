#include "broker/grpc/request_limits.h"

#include <google/protobuf/io/coded_stream.h>

#include <cstdint>

namespace baton::broker::grpc_door {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;

using google::protobuf::io::CodedInputStream;

// The low three bits of a tag, as Protobuf's encoding defines them. The field's number is above them.
enum class WireType : std::uint8_t { kVarint, kFixed64, kSized, kGroupStart, kGroupEnd, kFixed32 };

bool skip_value(CodedInputStream& input, WireType type) {
  std::uint64_t varint = 0;
  int size = 0;
  switch (type) {
    case WireType::kVarint:
      return input.ReadVarint64(&varint);
    case WireType::kFixed64:
      return input.Skip(sizeof(std::uint64_t));
    case WireType::kFixed32:
      return input.Skip(sizeof(std::uint32_t));
    case WireType::kSized:
      return input.ReadVarintSizeAsInt(&size) && input.Skip(size);
    default:
      return type == WireType::kGroupStart || type == WireType::kGroupEnd;
  }
}

// Stops early once `items` is over the limit. Unknown fields count, since the parser keeps them. The API has
// no groups, so every field inside one is unknown.
void count_items(CodedInputStream& input, const Descriptor& type, std::size_t& items) {
  int open_groups = 0;
  while (items <= kMaxRequestItems) {
    const std::uint32_t tag = input.ReadTag();
    if (tag == 0) return;
    const auto wire_type = static_cast<WireType>(tag & 7);
    if (wire_type == WireType::kGroupStart) ++open_groups;
    const FieldDescriptor* field =
        open_groups > 0 ? nullptr : type.FindFieldByNumber(static_cast<int>(tag >> 3));
    if (wire_type == WireType::kGroupEnd) --open_groups;
    if (field == nullptr || field->is_repeated()) ++items;

    if (field != nullptr && field->message_type() != nullptr && wire_type == WireType::kSized) {
      const CodedInputStream::Limit outer = input.ReadLengthAndPushLimit();
      count_items(input, *field->message_type(), items);
      input.PopLimit(outer);
    } else if (!skip_value(input, wire_type)) {
      return;
    }
  }
}

}  // namespace

bool has_too_many_items(google::protobuf::io::ZeroCopyInputStream& encoded, const Descriptor& type) {
  CodedInputStream input(&encoded);
  std::size_t items = 0;
  count_items(input, type, items);
  return items > kMaxRequestItems;
}

}  // namespace baton::broker::grpc_door
