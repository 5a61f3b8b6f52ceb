#pragma once

#include <string_view>

#include "client/properties.h"

// What real Kafka files hold besides the names in an options struct's table.
namespace baton::client {

// Succeeds if a property that `table` lacks asks for what Baton does anyway. Otherwise the failure says what
// to do, without showing the value, which may be a password.
Status check_other_property(const PropertyTable& table, std::string_view name, std::string_view value);

// The name of the assignor that one of Kafka's Java classes stands for. Any other word stays as it is.
std::string_view assignor_named_by(std::string_view word);

}  // namespace baton::client
