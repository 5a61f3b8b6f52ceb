#pragma once

#include <cstddef>
#include <cstdint>
#include <expected>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

// HTTP/1.1, as far as the console and the API need it.
namespace baton::broker::http_door {

enum class HttpStatus : std::uint16_t {
  kOk = 200,
  kBadRequest = 400,
  kUnauthorized = 401,
  kForbidden = 403,
  kNotFound = 404,
  kMethodNotAllowed = 405,
  kConflict = 409,
  kContentTooLarge = 413,
  kUnsupportedMediaType = 415,
  kMisdirected = 421,
  kUnprocessable = 422,
  kTooManyRequests = 429,
  kInternalError = 500,
  kUnavailable = 503,
};

inline constexpr std::string_view kJsonType = "application/json";

struct Request {
  // Empty if the query lacks it.
  std::string parameter(const std::string& name) const;

  std::string method;
  std::string path;
  std::map<std::string, std::string> query;  // Decoded.
  std::string host;                          // Without the port or brackets.
  std::string authorization;
  std::string media_type;  // Without its parameters.
  std::string client_id;
  std::optional<std::string> idempotency_key;
  bool is_from_web_page = false;  // Browsers name the page's origin in every POST.
  bool awaits_continue = false;
  bool keep_alive = false;
  std::string body;
};

struct Response {
  HttpStatus status = HttpStatus::kOk;
  std::string body;
  std::string_view type = "text/plain; charset=utf-8";
  std::map<std::string, std::string> headers{};
  // It reports a change, so it goes out even while the node is short of memory.
  bool must_be_sent = false;
};

// Why a request is not served.
struct Refusal {
  HttpStatus status = HttpStatus::kBadRequest;
  Failure failure;
};

// A request's line and headers together.
inline constexpr std::size_t kMaxHeadBytes = std::size_t{16} << 10;
inline constexpr std::size_t kMaxBodyBytes = std::size_t{16} << 20;

// Reads one request as it arrives: first its head, and then, if the caller goes on, its body.
class RequestParser {
 public:
  using Progress = std::expected<bool, Refusal>;

  RequestParser();
  ~RequestParser();

  // Each takes what it can off `input`, and returns whether its part of request() is whole.
  Progress take_head(std::string& input);
  Progress take_body(std::string& input);

  Request& request() { return request_; }
  bool is_done() const;
  std::size_t body_bytes_so_far() const;

 private:
  struct State;

  Progress take(std::string& input);

  std::unique_ptr<State> state_;
  Request request_;
};

std::string percent_decoded(std::string_view text);

std::string serialise(const Response& response, bool keep_alive, bool has_body);

}  // namespace baton::broker::http_door
