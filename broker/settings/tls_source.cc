#include "broker/settings/tls_source.h"

#include <fmt/chrono.h>

#include <algorithm>

#include "base/text.h"

namespace baton::broker {

Status TlsSource::Certificate::check_lasts(TimestampMs now) const {
  constexpr TimestampMs kLongestNotice = Millis(std::chrono::weeks(2)).count();
  if (now < validity.until - std::min(kLongestNotice, (validity.until - validity.from) / 5)) return {};
  return fail(ErrorCode::kInvalidConfig, "the certificate in {} {} on {:%F at %R} UTC", printable(path),
              now < validity.until ? "expires" : "expired", fmt::gmtime(validity.until / 1000));
}

Result<bool> TlsSource::load() {
  const bool is_first = stamps_.empty();
  stamps_ = stamps();
  // A pipe can be read only once.
  for (const std::string& path : {paths_.authority, paths_.certificate, paths_.key}) {
    if (std::error_code missing; !is_first && std::filesystem::is_fifo(path, missing)) return false;
  }
  has_failed_ = true;
  BATON_ASSIGN(TlsFiles texts, read_tls_files(paths_));
  has_failed_ = false;
  if (texts == *current()) return false;

  std::vector<Certificate> certificates;
  if (const auto chain = validities_in(texts.certificate); !chain.empty())
    certificates.push_back({paths_.certificate, std::ranges::min(chain, {}, &Validity::until)});
  if (const auto trusted = validities_in(texts.authority);
      !trusted.empty() && paths_.authority != paths_.certificate)
    certificates.push_back({paths_.authority, std::ranges::max(trusted, {}, &Validity::until)});
  const std::scoped_lock lock(mutex_);
  current_ = std::make_shared<const TlsFiles>(std::move(texts));
  certificates_ = std::move(certificates);
  return true;
}

std::shared_ptr<const TlsFiles> TlsSource::current() const {
  const std::scoped_lock lock(mutex_);
  return current_;
}

std::vector<TlsSource::Certificate> TlsSource::certificates() const {
  const std::scoped_lock lock(mutex_);
  return certificates_;
}

std::vector<std::filesystem::file_time_type> TlsSource::stamps() const {
  std::error_code missing;
  return {std::filesystem::last_write_time(paths_.authority, missing),
          std::filesystem::last_write_time(paths_.certificate, missing),
          std::filesystem::last_write_time(paths_.key, missing)};
}

}  // namespace baton::broker
