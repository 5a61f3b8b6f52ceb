#include "broker/net/sealed_records.h"

#include <openssl/bio.h>

#include "base/result.h"

namespace baton::broker::net {
namespace {

BIO_METHOD* make_output_method(int (*write)(BIO*, const char*, std::size_t, std::size_t*)) {
  BIO_METHOD* method = BIO_meth_new(BIO_TYPE_SOURCE_SINK | BIO_get_new_index(), "sealed records");
  BATON_CHECK(method != nullptr);
  BIO_meth_set_write_ex(method, write);
  BIO_meth_set_ctrl(method, [](BIO* /*output*/, int command, long /*number*/, void* /*pointer*/) {
    return command == BIO_CTRL_FLUSH ? 1L : 0L;
  });
  return method;
}

}  // namespace

BIO* SealedRecords::make_output() {
  static const BIO_METHOD* const method = make_output_method(append);
  BIO* output = BIO_new(method);
  BATON_CHECK(output != nullptr);
  BIO_set_data(output, this);
  BIO_set_init(output, 1);
  return output;
}

int SealedRecords::append(BIO* output, const char* data, std::size_t size, std::size_t* written) {
  auto& records = *static_cast<SealedRecords*>(BIO_get_data(output));
  records.has_overflowed_ |= records.bytes_.size() + size > kMaxBytes;
  if (records.has_overflowed_) return 0;
  records.bytes_.append(data, size);
  *written = size;
  return 1;
}

void SealedRecords::reserve_for(std::size_t plain_bytes) {
  // More than the headers and tags of the records that one send makes.
  constexpr std::size_t kOverheadBytes = 768;
  bytes_.reserve(bytes_.size() + plain_bytes + kOverheadBytes);
}

std::error_code SealedRecords::send(bool more_follows) {
  if (has_overflowed_) return std::make_error_code(std::errc::no_buffer_space);
  if (empty()) return {};
  const Transfer sent = send_to(descriptor_, std::string_view(bytes_).substr(sent_), more_follows);
  if (!sent) return sent.error();
  sent_ += *sent;
  if (sent_ < bytes_.size()) return {};
  // An idle connection holds no buffer.
  std::string().swap(bytes_);
  sent_ = 0;
  return {};
}

}  // namespace baton::broker::net
