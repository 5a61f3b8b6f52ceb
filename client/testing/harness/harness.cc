#include "client/testing/harness/harness.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <system_error>

// POSIX leaves this declaration to the application.
extern "C" char** environ;

namespace baton::harness {

std::filesystem::path make_temporary_folder() {
  std::string pattern = std::filesystem::temp_directory_path() / "baton-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::system_error(errno, std::generic_category(), pattern);
  return pattern;
}

std::vector<std::string> child_environment(const std::map<std::string, std::string>& added) {
  std::vector<std::string> entries;
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    const std::string entry = *inherited;
    if (!entry.starts_with("BATON_") && !added.contains(entry.substr(0, entry.find('=')))) {
      entries.push_back(entry);
    }
  }
  for (const auto& [name, value] : added) entries.push_back(name + "=" + value);
  return entries;
}

std::vector<char*> null_terminated(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& string : strings) pointers.push_back(const_cast<char*>(string.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::optional<std::string> ready_address(std::string_view log, std::string_view door) {
  const std::string label = " " + std::string(door) + "=";
  for (std::size_t end = log.find('\n'); end != std::string_view::npos; end = log.find('\n')) {
    std::string_view line = log.substr(0, end);
    log.remove_prefix(end + 1);
    if (!line.contains("ready node=") || !line.contains(label)) continue;
    line.remove_prefix(line.find(label) + label.size());
    return std::string(line.substr(0, line.find_first_of(" ,")));
  }
  return std::nullopt;
}

int reserve_port(const std::string& address) {
  sockaddr_in where{};
  where.sin_family = AF_INET;
  where.sin_port = htons(static_cast<std::uint16_t>(std::stoi(address.substr(address.rfind(':') + 1))));
  where.sin_addr.s_addr = htonl(INADDR_LOOPBACK);

  const int holder = socket(AF_INET, SOCK_STREAM, 0);
  if (holder < 0) return -1;
  fcntl(holder, F_SETFD, FD_CLOEXEC);
  const int on = 1;
  setsockopt(holder, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (bind(holder, reinterpret_cast<const sockaddr*>(&where), sizeof where) == 0) return holder;
  close(holder);
  return -1;
}

}  // namespace baton::harness
