#include "tools/cli/connection.h"

#include <unistd.h>

#include <chrono>
#include <cstdlib>

#include "base/credentials.h"
#include "tools/cli/kafka_probe.h"

namespace baton::cli {
namespace {

// For an address that neither answers nor refuses.
constexpr std::chrono::seconds kFirstAnswerTimeout{5};

AdminOptions admin_options(const GlobalOptions& global) {
  // What the SDK would log, the failing call's exception says too.
  const auto ignore = [](LogLevel /*level*/, std::string_view /*message*/) {};
  return {.brokers = global.brokers,
          .client_id = default_client_id(),
          .fail_fast = true,
          .log = ignore,
          .security = global.security};
}

}  // namespace

void read_password(GlobalOptions& global) {
  SecurityOptions& security = global.security;
  const char* variable = std::getenv("BATON_PASSWORD");
  if (global.password_file) {
    const Result<std::string> password = read_password_file(*global.password_file);
    if (!password) fail_usage("--password-file: {}", password.error().message);
    security.password = *password;
  } else if (variable != nullptr) {
    security.password = variable;
  }
  if (!security.user.empty() && security.password.empty())
    fail_usage("--user needs --password-file or BATON_PASSWORD");
}

void overlay(const SecurityOptions& given, SecurityOptions& target) {
  if (given.tls) target.tls = given.tls;
  for (const auto member :
       {&SecurityOptions::ca_file, &SecurityOptions::certificate_file, &SecurityOptions::key_file,
        &SecurityOptions::user, &SecurityOptions::password, &SecurityOptions::token_file}) {
    if (!(given.*member).empty()) target.*member = given.*member;
  }
}

void require_broker(const GlobalOptions& global) {
  AdminOptions options = admin_options(global);
  options.timeout = kFirstAnswerTimeout;
  auto probe = make_client<Admin>(options);
  try {
    probe.describe_cluster();
  } catch (const Error& error) {
    if (!is_transient(error)) throw;
    // A broker that wants TLS, or a client's certificate, just closes the connection.
    if (std::string_view(error.what()).contains("Socket closed")) {
      if (speaks_kafka(global.brokers.front())) {
        fail_command(
            "{} is a port for Kafka's clients; baton needs Baton's gRPC port, which is 7092 by default",
            global.brokers.front());
      }
      fail_command("{}; if that broker has TLS, give --ca or --tls, and --cert if it asks for one",
                   error.what());
    }
    fail_command("{}; start batond, or name a broker with -b or BATON_BROKERS", error.what());
  }
}

Admin connect(const GlobalOptions& global) {
  require_broker(global);
  return Admin(admin_options(global));
}

bool is_transient(const Error& error) {
  return error.code() == ErrorCode::kTimedOut || error.code() == ErrorCode::kBrokerNotAvailable ||
         error.code() == ErrorCode::kNetworkException;
}

std::string default_client_id() { return fmt::format("baton-cli-{}", getpid()); }

}  // namespace baton::cli
