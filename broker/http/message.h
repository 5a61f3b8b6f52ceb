#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

// HTTP/1.1, as far as a read-only site needs it.
namespace baton::broker::http_door {

enum class HttpStatus : std::uint16_t {
  kOk = 200,
  kBadRequest = 400,
  kUnauthorized = 401,
  kForbidden = 403,
  kNotFound = 404,
  kMethodNotAllowed = 405,
  kMisdirected = 421,
  kUnavailable = 503,
};

struct Request {
  enum class Method : std::uint8_t { kGet, kHead, kOther };

  // Empty if the query lacks it.
  std::string parameter(const std::string& name) const;

  Method method = Method::kGet;
  std::string path;
  std::map<std::string, std::string> query;  // Decoded.
  std::string host;                          // Without the port or brackets.
  std::string authorization;
  bool keep_alive = false;
};

struct Response {
  HttpStatus status = HttpStatus::kOk;
  std::string body;
  std::string_view type = "text/plain; charset=utf-8";
};

// A request's line and headers together. A request has no body.
inline constexpr std::size_t kMaxRequestBytes = std::size_t{16} << 10;

// Takes the first request off `input`, or nothing if that has not all arrived.
Result<std::optional<Request>> take_request(std::string& input);

std::string serialise(const Request& request, Response response);

}  // namespace baton::broker::http_door
