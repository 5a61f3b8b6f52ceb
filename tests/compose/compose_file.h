#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/support/process.h"

namespace baton::test {

using Variables = std::map<std::string, std::string>;

struct PublishedPort {
  std::string host_ip;
  int published = 0;
  int target = 0;
};

// What docker-compose.yml says about one service.
struct Service {
  std::string image;
  std::string restart;
  Arguments command;
  Variables environment;
  Arguments health_check;               // Empty if it has none.
  std::vector<std::string> depends_on;  // Each must be healthy before this one starts.
  std::vector<PublishedPort> ports;
  std::string volume;  // Its name. Empty if it has none.
  std::string mount_point;
};

using Services = std::map<std::string, Service>;

// The services as `docker-compose config` resolves them, with `variables` in its environment. Throws if it
// refuses the file or warns.
Services read_compose_file(const Variables& variables = {}, const std::string& profile = "");

}  // namespace baton::test
