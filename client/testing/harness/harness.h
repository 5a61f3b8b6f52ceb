#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The steps of running a throw-away batond that <baton/testing.h> shares with Baton's own test fixtures.
namespace baton::harness {

// A new empty folder among the system's temporary files. Throws std::system_error.
std::filesystem::path make_temporary_folder();

// This process's environment as NAME=VALUE, without its BATON_* variables and with `added` on top.
std::vector<std::string> child_environment(const std::map<std::string, std::string>& added = {});

// An argv or envp that points into `strings`.
std::vector<char*> null_terminated(const std::vector<std::string>& strings);

// What follows `door=` in the first complete ready line of batond's log.
std::optional<std::string> ready_address(std::string_view log, std::string_view door);

// Binds a socket to the loopback port of `address` without listening. Connections are refused, and the kernel
// gives the port to nobody who asks for a free one, but a server that names it can still listen there.
//
// Returns the socket, or -1 if the port has just been taken: only a restart is affected, and that reports it.
int reserve_port(const std::string& address);

}  // namespace baton::harness
