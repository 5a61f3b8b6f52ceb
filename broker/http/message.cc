#include "broker/http/message.h"

#include <algorithm>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/write.hpp>
#include <charconv>
#include <sstream>

#include "base/text.h"

namespace baton::broker::http_door {
namespace {

namespace http = boost::beast::http;

// The console's own files may run and be fetched, and nothing else.
constexpr const char* kContentPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'; base-uri "
    "'none'; form-action 'none'; frame-ancestors 'none'";

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const std::string_view digits = text.substr(i + 1, 2);
    const bool is_escape = text[i] == '%' && digits.size() == 2 &&
                           std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.end();
    if (is_escape) i += 2;
    decoded += is_escape ? static_cast<char>(byte) : text[i];
  }
  return decoded;
}

std::map<std::string, std::string> parse_query(std::string text) {
  std::ranges::replace(text, '+', ' ');
  std::map<std::string, std::string> query;
  for (const std::string_view pair : split_list(text, '&')) {
    const std::size_t equals = pair.find('=');
    if (equals != std::string_view::npos)
      query[percent_decoded(pair.substr(0, equals))] = percent_decoded(pair.substr(equals + 1));
  }
  return query;
}

std::string host_of(std::string_view header) {
  if (header.starts_with('[')) return std::string(header.substr(1, header.find(']') - 1));
  return std::string(header.substr(0, header.find(':')));
}

Request::Method method_of(http::verb verb) {
  if (verb == http::verb::get) return Request::Method::kGet;
  return verb == http::verb::head ? Request::Method::kHead : Request::Method::kOther;
}

}  // namespace

std::string Request::parameter(const std::string& name) const {
  const auto found = query.find(name);
  return found == query.end() ? "" : found->second;
}

Result<std::optional<Request>> take_request(std::string& input) {
  if (input.empty()) return std::nullopt;
  if (input.starts_with("\x16\x03"))
    return fail(ErrorCode::kInvalidRequest, "the client speaks TLS, but this port takes HTTP in plain text");
  http::request_parser<http::empty_body> parser;
  parser.header_limit(kMaxRequestBytes);
  boost::system::error_code error;
  const std::size_t used = parser.put(boost::asio::buffer(input), error);
  if (error == http::error::need_more && input.size() < kMaxRequestBytes) return std::nullopt;
  if (error == http::error::need_more || error == http::error::header_limit) {
    return fail(ErrorCode::kInvalidRequest, "a request is over {} bytes", kMaxRequestBytes);
  }
  if (error) return fail(ErrorCode::kInvalidRequest, "the request is not HTTP/1: {}", error.message());

  const auto& message = parser.get();
  const std::string_view target = message.target();
  const std::size_t mark = std::min(target.find('?'), target.size());
  Request request{.method = method_of(message.method()),
                  .path = std::string(target.substr(0, mark)),
                  .query = parse_query(std::string(target.substr(std::min(mark + 1, target.size())))),
                  .host = host_of(message[http::field::host]),
                  .authorization = std::string(message[http::field::authorization]),
                  // A body is never read, so nothing can follow it.
                  .keep_alive = message.keep_alive() && parser.is_done()};
  input.erase(0, used);
  return request;
}

std::string serialise(const Request& request, Response response) {
  http::response<http::empty_body> head;
  head.result(std::to_underlying(response.status));
  head.keep_alive(request.keep_alive);
  head.content_length(response.body.size());
  head.set(http::field::content_type, response.type);
  head.set(http::field::cache_control, "no-store");
  head.set("Content-Security-Policy", kContentPolicy);
  head.set("X-Content-Type-Options", "nosniff");
  if (response.status == HttpStatus::kUnauthorized)
    head.set(http::field::www_authenticate, R"(Basic realm="Baton", charset="UTF-8")");
  if (response.status == HttpStatus::kMethodNotAllowed) head.set(http::field::allow, "GET, HEAD");
  std::ostringstream text;
  text << head.base();
  return std::move(text).str() + (request.method == Request::Method::kHead ? "" : std::move(response.body));
}

}  // namespace baton::broker::http_door
