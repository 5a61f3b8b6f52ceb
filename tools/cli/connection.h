#pragma once

#include <baton/admin.h>
#include <baton/properties.h>

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tools/cli/console.h"

namespace baton::cli {

// The flags that every command takes.
struct GlobalOptions {
  std::vector<std::string> brokers = {kDefaultBroker};
  // Whether -b or BATON_BROKERS named them.
  bool brokers_named = false;
  bool json = false;
  // What the flags and the environment say. The password is read only once the arguments are known to be
  // right.
  SecurityOptions security{};
  std::optional<std::string> password_file{};
};

// Completes `security`.
void read_password(GlobalOptions& global);

// For the brokers and the user of a producer's or a consumer's options, which a properties file may have
// named.
template <typename Options>
GlobalOptions same_cluster_as(const Options& options) {
  return {.brokers = options.brokers, .brokers_named = true, .security = options.security};
}

// The arguments of a repeated NAME=VALUE flag, in order.
using NamedValues = std::vector<std::pair<std::string, std::string>>;

// The last value of a name wins.
inline std::map<std::string, std::string> by_name(const NamedValues& values) {
  return {values.rbegin(), values.rend()};
}

// What --properties and -X say.
struct ClientProperties {
  std::optional<std::string> file;
  NamedValues flags;
};

// Throws within a few seconds unless a broker answers.
void require_broker(const GlobalOptions& global);

// require_broker(), then a client whose calls fail, rather than wait, while no broker can be reached.
Admin connect(const GlobalOptions& global);

// Whether a command that is running should outlast this error, as it does a broker's restart.
bool is_transient(const Error& error);

// Makes a call, and returns whether it succeeded. It may fail only with `expected`, and only if `may_fail`.
template <typename Call>
bool succeeds(const Call& call, ErrorCode expected, bool may_fail = true) {
  try {
    call();
    return true;
  } catch (const Error& error) {
    if (!may_fail || error.code() != expected) throw;
    return false;
  }
}

// Tells this process from others in `group describe`.
std::string default_client_id();

// Whatever `given` says replaces what `target` does.
void overlay(const SecurityOptions& given, SecurityOptions& target);

// ProducerOptions or ConsumerOptions: from the --properties file, then the global flags, then -X.
template <typename Options>
Options client_options(const GlobalOptions& global, const ClientProperties& properties) {
  Options options;
  options.client_id = default_client_id();
  options.log = print_log;
  try {
    if (properties.file) options = load_properties(*properties.file, options);
  } catch (const Error& error) {
    fail_usage("--properties: {}", error.what());
  }
  if (global.brokers_named) options.brokers = global.brokers;
  overlay(global.security, options.security);
  try {
    for (const auto& [name, value] : properties.flags) options.set(name, value);
  } catch (const Error& error) {
    fail_usage("-X: {}", error.what());
  }
  return options;
}

// A Producer or a Consumer. Options that contradict each other are a mistake in the arguments.
template <typename Client, typename Options>
Client make_client(const Options& options) {
  try {
    return Client(options);
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
}

}  // namespace baton::cli
