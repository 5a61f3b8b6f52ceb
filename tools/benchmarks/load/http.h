#pragma once

#include <memory>
#include <string>

#include "tools/load/clients.h"

namespace baton::load::http {

// Writers that send each record in a request of its own, on a connection that stays open. It has no readers.
std::unique_ptr<Clients> clients(const std::string& address, const std::string& topic);

}  // namespace baton::load::http
