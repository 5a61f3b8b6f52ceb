#include "tools/cli/kafka_probe.h"

#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <string_view>

#include "base/host_port.h"

namespace baton::cli {
namespace {

using namespace std::string_view_literals;

bool answers_api_versions(const addrinfo& target) {
  // The size, the key and version of ApiVersions, a correlation id, and no client id.
  constexpr std::string_view kRequest = "\0\0\0\x0a\0\x12\0\0ping\xff\xff"sv;
  const int connection = socket(target.ai_family, target.ai_socktype, target.ai_protocol);
  const timeval timeout{.tv_sec = 1};
  for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO})
    setsockopt(connection, SOL_SOCKET, option, &timeout, sizeof timeout);
  std::array<char, 8> answer{};
  const bool has_answered = ::connect(connection, target.ai_addr, target.ai_addrlen) == 0 &&
                            ::send(connection, kRequest.data(), kRequest.size(), MSG_NOSIGNAL) > 0 &&
                            recv(connection, answer.data(), answer.size(), MSG_WAITALL) > 0;
  close(connection);
  return has_answered && std::string_view(answer.data(), answer.size()).ends_with("ping");
}

}  // namespace

bool speaks_kafka(const std::string& address) {
  const std::optional<HostPort> where = parse_host_port(address);
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (!where || getaddrinfo(where->host.c_str(), std::to_string(where->port).c_str(), &wanted, &found) != 0)
    return false;
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  while (found != nullptr && !answers_api_versions(*found)) found = found->ai_next;
  return found != nullptr;
}

}  // namespace baton::cli
