#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/server/strand.h"
#include "broker/settings/identity_settings.h"

struct _cjose_jwk_int;  // NOLINT(bugprone-reserved-identifier,readability-identifier-naming): cjose's name.

namespace baton::broker {

// Without padding. cjose aborts on some other texts, so it must be given only these.
bool is_base64url(std::string_view text);

// The public keys of the tokens' issuer, as its JSON Web Key Set last had them. While that cannot be fetched,
// the former keys stay in use. Thread-safe, and no call blocks.
class SigningKeys {
 public:
  struct Key {
    std::string id;
    std::string type;       // "RSA" or "EC".
    std::string algorithm;  // Empty if the set does not say.
    std::shared_ptr<_cjose_jwk_int> material;
  };
  using Set = std::vector<Key>;

  // `settings` must outlive it, and `threads` must stop first. It fetches the keys now, and then regularly.
  SigningKeys(const TokenSettings& settings, Scheduler& threads);

  std::shared_ptr<const Set> current() const;
  // Calls back after the next fetch to begin, or the next to fail. However many ask, the issuer is asked at
  // most once a second.
  void refresh(Callback<Status> done);

 private:
  void fetch_at(Instant time);
  void fetch();

  const TokenSettings& settings_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Set> keys_ = std::make_shared<const Set>();
  std::vector<Callback<Status>> waiting_;
  Instant fetched_at_{};
  Instant due_at_ = Instant::max();
  Scheduler::TimerId timer_ = Scheduler::TimerId::kNone;
  bool is_failing_ = false;
  Strand strand_;
};

}  // namespace baton::broker
