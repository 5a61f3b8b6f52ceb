#include "client/net/identity.h"

#include "base/acl_rules.h"
#include "client/errors.h"

namespace baton::client {

Identity Identity::of(const SecurityOptions& options) {
  constexpr ErrorCode kInvalid = ErrorCode::kInvalidConfig;
  const bool has_user = !options.user.empty() || !options.password.empty();
  const bool needs_tls =
      has_user || !options.ca_file.empty() || !options.certificate_file.empty() || !options.key_file.empty();
  if (needs_tls && options.tls == false) {
    raise(kInvalid, "security.protocol is PLAINTEXT, but the ssl and sasl options work only over TLS");
  }
  Identity identity{
      .has_tls = options.tls.value_or(needs_tls),
      .tls = value_or_raise(read_tls_files({options.ca_file, options.certificate_file, options.key_file}))};
  if (!has_user) return identity;
  if (const Status named = check_user_name(options.user); !named)
    raise(kInvalid, "bad value for sasl.username: {}", named.error().message);
  if (const Status valid = check_password(options.password); !valid)
    raise(kInvalid, "bad value for sasl.password: {}", valid.error().message);
  identity.authorization = basic_authorization(options.user, options.password);
  return identity;
}

}  // namespace baton::client
