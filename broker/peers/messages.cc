#include "broker/peers/messages.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include "base/text.h"
#include "baton/v1/common.pb.h"

namespace baton::broker {

void encode_failure(const Failure& failure, v1::Error& error) {
  error.set_code(std::to_underlying(failure.code));
  error.set_name(std::string(error_name(failure.code)));
  error.set_message(is_utf8(failure.message) ? failure.message : printable(failure.message));
  error.set_retriable(is_retriable(failure.code));
}

Failure decode_failure(const v1::Error& error) {
  return {static_cast<ErrorCode>(error.code()), error.message()};
}

NodeReply as_reply(std::shared_ptr<google::protobuf::Message> response) {
  const google::protobuf::FieldDescriptor* field = response->GetDescriptor()->FindFieldByName("error");
  if (field == nullptr || !response->GetReflection()->HasField(*response, field)) return response;
  const auto& error = static_cast<const v1::Error&>(response->GetReflection()->GetMessage(*response, field));
  return std::unexpected(decode_failure(error));
}

const google::protobuf::MethodDescriptor& method_that_takes(const google::protobuf::Descriptor& request) {
  const google::protobuf::ServiceDescriptor& service = *request.file()->service(0);
  for (int index = 0;; ++index) {
    BATON_CHECK(index < service.method_count());
    if (service.method(index)->input_type() == &request) return *service.method(index);
  }
}

std::string path_of(const google::protobuf::MethodDescriptor& method) {
  return fmt::format("/{}/{}", method.service()->full_name(), method.name());
}

std::unique_ptr<google::protobuf::Message> new_message(const google::protobuf::Descriptor& type) {
  return std::unique_ptr<google::protobuf::Message>(
      google::protobuf::MessageFactory::generated_factory()->GetPrototype(&type)->New());
}

}  // namespace baton::broker
