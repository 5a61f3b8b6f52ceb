#include "tests/support/authority.h"

#include <stdexcept>

namespace baton::test {
namespace {

Arguments request_for(const std::string& subject, const std::string& key, const Arguments& more) {
  Arguments arguments{"req",   "-newkey", "ec",      "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-utf8",
                      "-subj", subject,   "-keyout", key};
  arguments.insert(arguments.end(), more.begin(), more.end());
  return arguments;
}

}  // namespace

std::string openssl(Arguments arguments, std::string input) {
  arguments.insert(arguments.begin(), "openssl");
  const Outcome outcome = run_program(arguments, std::move(input));
  if (outcome.exit_code != 0) throw std::runtime_error("openssl failed: " + outcome.err);
  return outcome.out;
}

Authority::Authority() {
  openssl(request_for("/CN=" + folder_.path().filename().string(), folder_.path() / "ca.key",
                      {"-x509", "-days", "2", "-out", certificate()}));
}

Authority::Issued Authority::issue(int days, const std::string& names, const std::string& subject) {
  const std::string stem = folder_.path() / std::to_string(++issued_);
  Issued issued{stem + ".crt", stem + ".key"};
  openssl({"x509", "-req", "-copy_extensions", "copy", "-CA", certificate(), "-CAkey",
           folder_.path() / "ca.key", "-days", std::to_string(days), "-out", issued.certificate},
          openssl(request_for(subject, issued.key, {"-addext", "subjectAltName=" + names})));
  return issued;
}

BrokerOptions Authority::tls_node() {
  const Issued issued = issue();
  return {.settings = {{"ssl.certificate.location", issued.certificate},
                       {"ssl.key.location", issued.key},
                       {"ssl.ca.location", certificate()}}};
}

BrokerOptions Authority::secured_node() {
  BrokerOptions options = tls_node();
  options.settings["authentication.enable"] = "true";
  options.environment = {{"BATON_ADMIN_PASSWORD", kAdminPassword}, {"BATON_CLUSTER_SECRET", kClusterSecret}};
  return options;
}

}  // namespace baton::test
