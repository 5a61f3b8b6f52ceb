#include "broker/http/message.h"

#include <algorithm>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <charconv>

#include "base/text.h"

namespace baton::broker::http_door {
namespace {

namespace http = boost::beast::http;

// The console's own files may run and be fetched, and nothing else.
constexpr const char* kContentPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'; base-uri "
    "'none'; form-action 'none'; frame-ancestors 'none'";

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

Request request_of(const http::request<http::string_body>& message) {
  const std::string_view target = message.target();
  const std::size_t mark = std::min(target.find('?'), target.size());
  const std::string_view content_type = message[http::field::content_type];
  Request request{.method = std::string(message.method_string()),
                  .path = std::string(target.substr(0, mark)),
                  .query = parse_query(std::string(target.substr(std::min(mark + 1, target.size())))),
                  .host = host_of(message[http::field::host]),
                  .authorization = std::string(message[http::field::authorization]),
                  .media_type = std::string(trim(content_type.substr(0, content_type.find(';')))),
                  .client_id = std::string(message["Baton-Client-Id"]),
                  .is_from_web_page = message.count(http::field::origin) > 0,
                  .awaits_continue = equals_ignoring_case(message[http::field::expect], "100-continue"),
                  .keep_alive = message.keep_alive()};
  if (const auto key = message.find("Idempotency-Key"); key != message.end())
    request.idempotency_key = key->value();
  return request;
}

std::unexpected<Refusal> unreadable(std::string cause, HttpStatus status = HttpStatus::kBadRequest) {
  return std::unexpected(Refusal{status, {ErrorCode::kInvalidRequest, std::move(cause)}});
}

}  // namespace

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

std::string Request::parameter(const std::string& name) const {
  const auto found = query.find(name);
  return found == query.end() ? "" : found->second;
}

struct RequestParser::State {
  http::request_parser<http::string_body> parser;
  std::size_t head_bytes = 0;  // Taken so far, while the head is being read.
};

RequestParser::RequestParser() : state_(std::make_unique<State>()) {
  state_->parser.header_limit(kMaxHeadBytes);
  state_->parser.body_limit(kMaxBodyBytes);
}

RequestParser::~RequestParser() = default;

bool RequestParser::is_done() const { return state_->parser.is_done(); }
std::size_t RequestParser::body_bytes_so_far() const { return state_->parser.get().body().size(); }

RequestParser::Progress RequestParser::take_head(std::string& input) {
  if (input.starts_with("\x16\x03"))
    return unreadable("the client speaks TLS, but this port takes HTTP in plain text");
  const Progress taken = take(input);
  if (taken && !state_->parser.is_header_done()) return false;
  request_ = request_of(state_->parser.get());
  BATON_TRY(taken);
  return true;
}

RequestParser::Progress RequestParser::take_body(std::string& input) {
  state_->parser.eager(true);
  for (bool has_taken = true; has_taken && !is_done();) {
    BATON_ASSIGN(has_taken, take(input));
  }
  if (is_done()) request_.body = std::move(state_->parser.get().body());
  return is_done();
}

// Returns whether it took anything.
RequestParser::Progress RequestParser::take(std::string& input) {
  if (input.empty()) return false;
  boost::system::error_code error;
  const bool is_in_head = !state_->parser.is_header_done();
  const std::size_t used = state_->parser.put(boost::asio::buffer(input), error);
  input.erase(0, used);
  state_->head_bytes = is_in_head ? state_->head_bytes + used : 0;
  if (error == http::error::body_limit)
    return unreadable(fmt::format("the body is over {} bytes", kMaxBodyBytes), HttpStatus::kContentTooLarge);
  if (error == http::error::header_limit ||
      (error == http::error::need_more && state_->head_bytes + input.size() >= kMaxHeadBytes))
    return unreadable(fmt::format("a request is over {} bytes, besides its body", kMaxHeadBytes));
  if (error && error != http::error::need_more)
    return unreadable("the request is not HTTP/1: " + error.message());
  return used > 0;
}

std::string serialise(const Response& response, bool keep_alive, bool has_body) {
  const std::string_view reason =
      http::obsolete_reason(http::int_to_status(std::to_underlying(response.status)));
  std::string text = fmt::format(
      "HTTP/1.1 {} {}\r\nConnection: {}\r\nContent-Length: {}\r\nContent-Type: {}\r\nCache-Control: "
      "no-store\r\n"
      "Content-Security-Policy: {}\r\nX-Content-Type-Options: nosniff\r\n",
      std::to_underlying(response.status), reason, keep_alive ? "keep-alive" : "close", response.body.size(),
      response.type, kContentPolicy);
  for (const auto& [name, value] : response.headers) text += fmt::format("{}: {}\r\n", name, value);
  text += "\r\n";
  if (has_body) text += response.body;
  return text;
}

}  // namespace baton::broker::http_door
