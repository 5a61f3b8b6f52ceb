#pragma once

#include <baton/baton.h>

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "tests/interop/driver.h"
#include "tests/support/broker_process.h"

namespace baton::test::interop {

inline const std::string kTopic = "orders";
inline const std::string kGroup = "billing";
inline constexpr PartitionIndex kPartitionCount = 6;

using Members = const std::vector<const Member*>&;

// A value that every codec shrinks: some clients send a batch uncompressed if that is smaller.
std::string compressible_value(std::size_t number);

// A broker with one topic, which the SDK writes and inspects.
class Site {
 public:
  enum class Kind : std::uint8_t {
    kTopic,
    kView,  // Of what write() stores, with two lanes. Each reply scans about kScanBytes.
  };
  static constexpr std::size_t kScanBytes = std::size_t{32} << 10;

  // write() takes turns with `codecs`.
  explicit Site(const std::vector<Compression>& codecs = {Compression::kNone}, Kind kind = Kind::kTopic);

  Admin& admin() { return admin_; }
  // Where this client connects.
  std::string address_for(const Driver& driver) const;
  Member join(const Driver& driver, const std::string& assignor, const std::string& client_id) const;

  // Stores `count` more records in each partition.
  void write(int count);
  // Stores records that the view leaves out, in one partition of its source. Returns their size.
  std::int64_t write_unmatched(int count);
  // Goes on writing until the members have equal shares. Then checks that every partition has one owner,
  // and that the broker agrees. Returns the group as the broker describes it.
  ConsumerGroupDescription write_until_shared_by(Members members);
  // Waits until the members, which may have stopped, have between them read each record exactly once.
  void expect_read_once_by(Members members) const;
  // The same, but it allows repeats, and returns them.
  std::vector<std::string> expect_read_by(Members members) const;
  // As expect_read_once_by(), for members that have all stopped, and checks that they committed everything.
  // Then forgets those records, so that later members must read only what is written from now on.
  void expect_finished_by(Members members);

  // Every record as "KEY VALUE HEADER=TEXT".
  std::multiset<std::string> stored_records() const;
  // Of the batches in all segment files.
  std::set<Compression> stored_codecs() const;

 private:
  struct Writer {
    Compression codec;
    Producer producer;
  };

  std::map<TopicPartition, Offset> end_offsets() const;

  const std::int32_t lanes_;
  const std::string source_;
  BrokerProcess broker_;
  Admin admin_;
  std::vector<Writer> writers_;
  std::size_t writes_ = 0;
  // As Member::records() shows them.
  std::set<std::string> written_;
};

}  // namespace baton::test::interop
