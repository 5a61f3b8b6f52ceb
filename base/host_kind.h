#pragma once

#include <string>

// What a host's name or address stands for. None of these looks a name up.
namespace baton {

// "localhost" too.
bool is_loopback(const std::string& host);
bool is_wildcard(const std::string& host);
bool is_ip_address(const std::string& host);

}  // namespace baton
