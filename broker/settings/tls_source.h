#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/credentials.h"

namespace baton::broker {

// One set of certificates, which can be renewed while the node runs. Thread-safe, but only one thread may
// load.
class TlsSource {
 public:
  struct Certificate {
    // Fails in the last fifth of its life, or the last two weeks if that is less, and afterwards.
    Status check_lasts(TimestampMs now) const;

    std::string path;
    Validity validity;
  };

  explicit TlsSource(TlsFiles paths = {}) : paths_(std::move(paths)) {}

  // Reads the files, and returns whether they hold anything new. After a failure the former ones stay in use.
  Result<bool> load();
  // Whether a file has been touched since the last load(), or that failed.
  bool has_changed() const { return has_failed_ || stamps() != stamps_; }

  // What the files held. The pointer changes when they do.
  std::shared_ptr<const TlsFiles> current() const;
  // One for each file of certificates: of a chain the first to expire, and of the authorities the last.
  std::vector<Certificate> certificates() const;

 private:
  std::vector<std::filesystem::file_time_type> stamps() const;

  const TlsFiles paths_;
  std::vector<std::filesystem::file_time_type> stamps_;
  bool has_failed_ = false;
  mutable std::mutex mutex_;
  std::shared_ptr<const TlsFiles> current_ = std::make_shared<const TlsFiles>();
  std::vector<Certificate> certificates_;
};

}  // namespace baton::broker
