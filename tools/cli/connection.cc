#include "tools/cli/connection.h"

#include <unistd.h>

#include <chrono>

namespace baton::cli {
namespace {

// For an address that neither answers nor refuses.
constexpr std::chrono::seconds kFirstAnswerTimeout{5};

AdminOptions admin_options(const std::vector<std::string>& brokers) {
  // What the SDK would log, the failing call's exception says too.
  const auto ignore = [](LogLevel /*level*/, std::string_view /*message*/) {};
  return {.brokers = brokers, .client_id = default_client_id(), .fail_fast = true, .log = ignore};
}

}  // namespace

void require_broker(const std::vector<std::string>& brokers) {
  AdminOptions options = admin_options(brokers);
  options.timeout = kFirstAnswerTimeout;
  auto probe = make_client<Admin>(options);
  try {
    probe.describe_cluster();
  } catch (const Error& error) {
    if (!is_transient(error)) throw;
    fail_command("{}; start batond, or name a broker with -b or BATON_BROKERS", error.what());
  }
}

Admin connect(const std::vector<std::string>& brokers) {
  require_broker(brokers);
  return Admin(admin_options(brokers));
}

bool is_transient(const Error& error) {
  return error.code() == ErrorCode::kTimedOut || error.code() == ErrorCode::kBrokerNotAvailable ||
         error.code() == ErrorCode::kNetworkException;
}

std::string default_client_id() { return fmt::format("baton-cli-{}", getpid()); }

}  // namespace baton::cli
