#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "broker/etcd/transport.h"
#include "broker/metadata/store.h"

namespace baton::broker::etcd {

// Which etcd answered, and how far it had come.
struct Position {
  std::uint64_t cluster_id = 0;
  Revision revision = kAbsent;
};

// Part of a read.
struct Page {
  Position position;
  std::vector<Entry> entries;
  bool has_more = false;
};

// One message of a watch.
struct News {
  enum class Kind : std::uint8_t {
    kChanges,    // Whole transactions, or the rest of a fragment, or none.
    kFragment,   // The last transaction may continue in the next message.
    kProgress,   // Nothing is owed up to `revision`.
    kCompacted,  // The watch needs revisions that are gone.
    kEnded,      // For any other reason.
  };

  Kind kind = Kind::kChanges;
  Revision revision = kAbsent;
  std::vector<Entry> changes;
};

// Writes etcd's requests and reads its responses. The keys that it takes and gives lack `root`, which the
// keys in etcd start with.
class Messages {
 public:
  explicit Messages(std::string root) : root_(std::move(root)) {}

  // A cheap read, which only a member that is up to date and has a quorum can answer. Gives a Page.
  Request probe() const;
  // The keys with `prefix`, from `first_key` on, as they were at `revision`, or are now if that is kAbsent.
  Request range(const std::string& prefix, const std::string& first_key, Revision revision,
                std::int64_t max_entries) const;
  Result<Page> parse_page(const std::string& body) const;

  Request transaction(const MetadataTxn& transaction) const;
  static Result<std::optional<Revision>> parse_commit(const std::string& body);

  Request watch(const std::string& prefix, Revision first_revision) const;
  Result<News> parse_news(const std::string& body) const;

  static Request grant(Millis time_to_live);
  static Result<Lease> parse_grant(const std::string& body);
  static Request renewal(LeaseId lease);
  static Result<bool> parse_renewal(const std::string& body);
  static Request revocation(LeaseId lease);
  static bool is_unknown_lease(const Failure& failure);

  static Request alarm_list();
  static Result<std::vector<std::string>> parse_alarms(const std::string& body);

  static Request log_in(const UserAndPassword& account);
  static Result<std::string> parse_token(const std::string& body);

 private:
  std::string root_;
};

}  // namespace baton::broker::etcd
