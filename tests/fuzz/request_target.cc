#include <string>
#include <string_view>

#include "tests/fuzz/targets.h"
#include "tests/support/kafka/all_requests.h"

namespace baton::kafka {
namespace {

// What decodes once must survive being written and read again.
template <typename Request>
void check_body(std::string_view body, Version version) {
  const Result<Request> request = decode<Request>(body, version);
  if (!request) {
    BATON_CHECK(request.error().message.starts_with(Request::kApi.name));
    return;
  }
  std::string written;
  encode(*request, version, written);
  BATON_CHECK(written.size() <= body.size());

  const Result<Request> reread = decode<Request>(written, version);
  BATON_CHECK(reread.has_value());
  std::string rewritten;
  encode(*reread, version, rewritten);
  BATON_CHECK(rewritten == written);
}

void check_frame(std::string_view bytes) {
  const Result<RequestFrame> frame = decode_request_header(bytes);
  if (!frame) return;
  AllRequests::for_each([&]<typename Request>() {
    if (Request::kApi.key == frame->header.api_key)
      check_body<Request>(frame->body, frame->header.api_version);
  });
}

}  // namespace
}  // namespace baton::kafka

int fuzz_request(const std::uint8_t* data, std::size_t size) {
  baton::kafka::check_frame({reinterpret_cast<const char*>(data), size});
  return 0;
}
