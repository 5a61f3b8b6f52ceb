#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "broker/metadata/model.h"
#include "broker/settings/listener.h"

namespace baton::broker {

// What a node announces for one door's listeners, once they are bound.
inline std::vector<Endpoint> advertised_endpoints(std::string_view door,
                                                  const std::vector<Listener>& listeners) {
  std::vector<Endpoint> endpoints;
  for (const Listener& listener : listeners) {
    endpoints.push_back(
        {std::string(door), listener.name, listener.advertised.host, listener.advertised.port});
  }
  return endpoints;
}

}  // namespace baton::broker
