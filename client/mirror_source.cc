// load_mirror_source(), of <baton/properties.h>.
#include <baton/client_options.h>
#include <baton/properties.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/small_file.h"
#include "base/text.h"
#include "client/errors.h"
#include "client/key_stores.h"
#include "client/properties.h"

namespace baton {
namespace client {
namespace {

constexpr SmallFileReader kKeyStores{"a store of certificates"};

class SourceProperties {
 public:
  explicit SourceProperties(const std::filesystem::path& file) {
    for_each_property_in_file(
        file, [this](std::string_view name, std::string_view value) { values_[std::string(name)] = value; });
  }

  Result<MirrorSource> source() const {
    MirrorSource source;
    for (const std::string servers = first_of({"bootstrap.servers", "metadata.broker.list"});
         const std::string_view server : split_list(servers))
      source.brokers.emplace_back(server.contains("://") ? server.substr(server.find("://") + 3) : server);

    constexpr std::array<std::string_view, 4> kProtocols{"PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"};
    const std::string named = first_of({"security.protocol"}, "PLAINTEXT");
    const auto* const protocol = std::ranges::find_if(
        kProtocols, [&](std::string_view each) { return equals_ignoring_case(each, named); });
    if (protocol == kProtocols.end())
      return fail(ErrorCode::kInvalidConfig, "security.protocol is {}, not one of {}", quote(named),
                  fmt::join(kProtocols, ", "));
    if (protocol->ends_with("SSL")) BATON_TRY(add_tls(source));
    if (protocol->starts_with("SASL")) BATON_TRY(add_log_in(source));
    return source;
  }

 private:
  using Names = std::initializer_list<const char*>;

  std::string first_of(Names names, const std::string& otherwise = "") const {
    const auto* const found =
        std::ranges::find_if(names, [this](const char* name) { return values_.contains(name); });
    return found == names.end() ? otherwise : values_.at(*found);
  }

  // What the first of these properties holds, or the file that it names. Empty if none is set.
  Result<TlsFiles> store_in(Names names, const std::string& password) const {
    for (const char* name : names) {
      const std::string value = first_of({name});
      if (value.empty()) continue;
      const bool is_path = std::string_view(name).ends_with(".location");
      BATON_ASSIGN(const std::string bytes, is_path ? kKeyStores.read(value) : value);
      Result<TlsFiles> store = open_key_store(bytes, password);
      if (store && store->certificate.empty() && store->key.empty())
        store = fail(ErrorCode::kInvalidConfig, "holds no certificate and no key");
      if (!store)
        store.error().message =
            fmt::format("{} {}", is_path ? printable(value) : name, store.error().message);
      return store;
    }
    return TlsFiles();
  }

  Status add_tls(MirrorSource& source) const {
    source.tls = true;
    const std::string check = first_of({"ssl.endpoint.identification.algorithm"}, "https");
    source.checks_host = !check.empty() && check != "none";
    BATON_ASSIGN(const TlsFiles trusted, store_in({"ssl.truststore.location", "ssl.truststore.certificates",
                                                   "ssl.ca.location", "ssl.ca.pem"},
                                                  first_of({"ssl.truststore.password"})));
    BATON_ASSIGN(const TlsFiles keys,
                 store_in({"ssl.keystore.location", "ssl.keystore.key", "ssl.key.location", "ssl.key.pem"},
                          first_of({"ssl.keystore.password", "ssl.key.password"})));
    BATON_ASSIGN(const TlsFiles chain, store_in({"ssl.keystore.certificate.chain", "ssl.certificate.location",
                                                 "ssl.certificate.pem"},
                                                first_of({"ssl.key.password"})));
    source.authority = trusted.certificate;
    source.certificate = chain.certificate.empty() ? keys.certificate : chain.certificate;
    source.key = keys.key;
    return {};
  }

  Status add_log_in(MirrorSource& source) const {
    source.mechanism = first_of({"sasl.mechanism", "sasl.mechanisms"}, "GSSAPI");
    SecurityOptions given{.user = first_of({"sasl.username"}), .password = first_of({"sasl.password"})};
    // The node names the mechanisms that it can use, which says more than a missing user would.
    const bool takes_password = source.mechanism == "PLAIN" || source.mechanism.starts_with("SCRAM");
    if (takes_password && given.password.empty() && values_.contains("sasl.jaas.config")) {
      if (const Status parsed = parse_jaas(values_.at("sasl.jaas.config"), given); !parsed)
        return fail(ErrorCode::kInvalidConfig, "bad value for sasl.jaas.config: {}", parsed.error().message);
    }
    source.user = given.user;
    source.password = given.password;
    return {};
  }

  std::map<std::string, std::string> values_;
};

}  // namespace
}  // namespace client

MirrorSource load_mirror_source(const std::filesystem::path& file) {
  Result<MirrorSource> source = client::SourceProperties(file).source();
  if (!source)
    client::raise(ErrorCode::kInvalidConfig, "{}: {}", printable(file.native()), source.error().message);
  return std::move(*source);
}

}  // namespace baton
