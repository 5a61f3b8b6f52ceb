#include "broker/grpc/request_limits.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

namespace baton::broker::grpc_door {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;

// Stops early once `items` is over the limit. Unknown fields count, since the parser keeps them.
void count_items(CodedInputStream& input, const Descriptor& type, std::size_t& items) {
  while (items <= kMaxRequestItems) {
    const std::uint32_t tag = input.ReadTag();
    if (tag == 0) return;
    const FieldDescriptor* field = type.FindFieldByNumber(WireFormatLite::GetTagFieldNumber(tag));
    if (field == nullptr || field->is_repeated()) ++items;

    const bool has_length = WireFormatLite::GetTagWireType(tag) == WireFormatLite::WIRETYPE_LENGTH_DELIMITED;
    if (field != nullptr && field->message_type() != nullptr && has_length) {
      const CodedInputStream::Limit outer = input.ReadLengthAndPushLimit();
      count_items(input, *field->message_type(), items);
      input.PopLimit(outer);
    } else if (!WireFormatLite::SkipField(&input, tag)) {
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
