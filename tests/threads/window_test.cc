#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <random>
#include <set>
#include <vector>

#include "client/threads/options.h"
#include "client/threads/progress.h"
#include "client/threads/scheduler.h"
#include "client/threads/sliding_window.h"
#include "proto/crc32c.h"
#include "tests/support/catch.h"

namespace baton::client {
namespace {

using Admission = SlidingWindow::Admission;
using std::chrono_literals::operator""ms;

// The default of the broker's offset.metadata.max.bytes.
constexpr std::size_t kMaxMetadataBytes = 4096;
constexpr SlidingWindow::Limits kRoomy{.records = 1'000'000, .bytes = 1'000'000'000};

std::string with_checksum(const std::string& body) { return fmt::format("{}:{:08x}", body, crc32c(body)); }

// One partition's log, read by a succession of owners that finish records in random order.
class RandomHistory {
 public:
  explicit RandomHistory(unsigned seed) : random_(seed) {
    const std::int64_t widest_gap = std::int64_t{1} << (seed % 6 * 9);
    for (Offset offset = 0; log_.size() < 6000; offset += 1 + below(widest_gap)) log_.insert(offset);
    unfinished_ = log_;
    limits_.records = seed % 4 == 0 ? 50 : kRoomy.records;
    restart();
  }

  void run() {
    while (!unfinished_.empty()) {
      admit_all_that_fit();
      for (std::int64_t count = 1 + below(300); count > 0 && !running_.empty(); --count) finish_one();
      check_commit();
      if (below(40) == 0) restart();
    }
  }

 private:
  std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(random_() % limit); }

  void admit_all_that_fit() {
    std::size_t wrong = 0;
    for (; next_ != log_.end(); ++next_) {
      const Admission admission = window_.admit(*next_, 1);
      if (admission == Admission::kFull) break;
      if ((admission == Admission::kAdmitted) != unfinished_.contains(*next_)) ++wrong;
      if (admission == Admission::kAdmitted) running_.push_back(*next_);
    }
    REQUIRE(wrong == 0);
    REQUIRE((!running_.empty() || unfinished_.empty()));
  }

  void finish_one() {
    std::swap(running_[below(std::ssize(running_))], running_.back());
    window_.finish(running_.back());
    unfinished_.erase(running_.back());
    running_.pop_back();
  }

  void check_commit() {
    commit_ = to_commit(window_.progress());
    REQUIRE(commit_.metadata.size() <= kMaxMetadataBytes);
    REQUIRE(from_commit(commit_) == window_.progress());
    REQUIRE(commit_.offset == (unfinished_.empty() ? *log_.rbegin() + 1 : *unfinished_.begin()));
  }

  void restart() {
    // Compaction strikes while nobody reads.
    if (unfinished_.size() > 1) log_.erase(unfinished_.extract(unfinished_.begin()).value());
    window_ = SlidingWindow(limits_, from_commit(commit_));
    next_ = log_.lower_bound(commit_.offset);
    running_.clear();
  }

  std::mt19937_64 random_;
  SlidingWindow::Limits limits_ = kRoomy;
  std::set<Offset> log_;
  std::set<Offset> unfinished_;
  std::set<Offset>::iterator next_;
  std::vector<Offset> running_;
  OffsetAndMetadata commit_;
  SlidingWindow window_{kRoomy, {}};
};

TEST_CASE("a window commits its lowest unfinished offset and notes what is finished beyond it") {
  SlidingWindow window(kRoomy, {.end = 10});
  for (Offset offset = 10; offset < 16; ++offset) REQUIRE(window.admit(offset, 1) == Admission::kAdmitted);
  CHECK(to_commit(window.progress()) == OffsetAndMetadata{10, ""});

  for (const Offset offset : {10, 12, 14}) window.finish(offset);
  CHECK(window.progress() == Progress{15, {11, 13}});
  CHECK(to_commit(window.progress(), {"id", 3}) ==
        OffsetAndMetadata{11, with_checksum("baton-window/1:11:id:3:CC")});

  for (const Offset offset : {11, 13, 15}) window.finish(offset);
  CHECK(to_commit(window.progress()) == OffsetAndMetadata{16, ""});
}

TEST_CASE("a window is full by records or by bytes until its lowest record finishes") {
  SlidingWindow window(GENERATE(SlidingWindow::Limits{2, 1000}, SlidingWindow::Limits{1000, 25}), {});
  REQUIRE(window.admit(0, 10) == Admission::kAdmitted);
  REQUIRE(window.admit(1, 10) == Admission::kAdmitted);
  window.finish(1);
  CHECK(window.admit(2, 10) == Admission::kFull);
  window.finish(0);
  CHECK(window.progress() == Progress{2});
  CHECK(window.admit(2, 5000) == Admission::kAdmitted);
}

TEST_CASE("a window with as many unfinished records as it takes still fits a commit") {
  const Offset gap = GENERATE(Offset{1}, Offset{31}, Offset{32}, Offset{1} << 40);
  Offset offset = Offset{1} << 62;
  SlidingWindow window(kRoomy, {});
  while (window.admit(offset, 1) == Admission::kAdmitted) offset += gap;
  window.finish(offset - gap);

  const Lineage longest{std::string(22, 'x'), std::numeric_limits<LeaderEpoch>::max()};
  const OffsetAndMetadata commit = to_commit(window.progress(), longest);
  CHECK(lineage_of(commit) == longest);
  CHECK(commit.metadata.size() > kMaxGapDigits);
  CHECK(commit.metadata.size() <= kMaxMetadataBytes);
  CHECK(from_commit(commit) == window.progress());
}

TEST_CASE("a window forgets unfinished records that have left the log") {
  SlidingWindow window(kRoomy, {.end = 9, .unfinished = {2, 4, 6}});
  CHECK(window.admit(3, 1) == Admission::kFinishedEarlier);
  CHECK(window.admit(4, 1) == Admission::kAdmitted);
  window.skip_to(12);
  CHECK(window.progress() == Progress{9, {4}});
  window.finish(4);
  CHECK(window.progress() == Progress{12});
}

TEST_CASE("across random restarts and gaps a window neither repeats nor skips a record") {
  const unsigned seed = GENERATE(range(0U, 12U));
  CAPTURE(seed);
  RandomHistory(seed).run();
}

TEST_CASE("metadata that cannot be trusted counts as none") {
  const OffsetAndMetadata good = to_commit({.end = 5000, .unfinished = {7, 8, 100}});
  CHECK(from_commit({6, good.metadata}) == Progress{6});
  for (std::size_t at = 0; at < good.metadata.size(); ++at) {
    std::string damaged = good.metadata;
    damaged[at] ^= 1;
    CHECK(from_commit({7, damaged}) == Progress{7});
    CHECK(from_commit({7, good.metadata.substr(0, at)}) == Progress{7});
  }
  const std::string too_long(kMaxMetadataBytes, 'B');
  for (const std::string gaps : {"A", "Bg", "B!", "____________H", "ggggggggggggggB", too_long.c_str()}) {
    CHECK(from_commit({7, with_checksum("baton-window/1:7:id:0:" + gaps)}) == Progress{7});
  }
  CHECK(from_commit({7, with_checksum("baton-window/2:7:id:0:C")}) == Progress{7});
  CHECK(from_commit({7, with_checksum("baton-window/1:7:id:x:C")}) == Progress{7});
  CHECK(from_commit({7, "my own note"}) == Progress{7});
}

TEST_CASE("the scheduler runs the oldest job of each lane and any job without one") {
  Scheduler scheduler;
  const Instant now{};
  const JobId first = scheduler.add("a");
  const JobId second = scheduler.add("a");
  const std::vector others{scheduler.add(""), scheduler.add(std::nullopt), scheduler.add(std::nullopt)};
  CHECK(scheduler.take(now) == first);
  CHECK(scheduler.take(now) == others[0]);
  CHECK(scheduler.take(now) == others[1]);
  scheduler.remove(first);
  CHECK(scheduler.take(now) == second);
  CHECK(scheduler.take(now) == others[2]);
  CHECK_FALSE(scheduler.has_work());
}

TEST_CASE("a postponed job holds up only its own lane") {
  Scheduler scheduler;
  const Instant now{};
  const JobId failing = scheduler.add("a");
  const JobId behind = scheduler.add("a");
  const JobId other = scheduler.add("b");
  REQUIRE(scheduler.take(now) == failing);
  scheduler.postpone(failing, now + 10ms);
  CHECK(scheduler.take(now) == other);
  CHECK_FALSE(scheduler.take(now + 9ms));
  CHECK(scheduler.next_due() == now + 10ms);
  CHECK(scheduler.take(now + 10ms) == failing);

  scheduler.postpone(failing, now + 20ms);
  scheduler.remove(failing);
  CHECK(scheduler.take(now) == behind);
  CHECK_FALSE(scheduler.has_work());
}

TEST_CASE("a running job keeps its lane when those behind it are replaced") {
  Scheduler scheduler;
  const JobId running = scheduler.add("a");
  REQUIRE(scheduler.take({}) == running);
  scheduler.remove(scheduler.add("a"));
  const JobId replacement = scheduler.add("a");
  CHECK_FALSE(scheduler.take({}));
  scheduler.remove(running);
  CHECK(scheduler.take({}) == replacement);
}

TEST_CASE("the pause between attempts doubles up to its maximum") {
  const ParallelConsumerOptions options;
  CHECK(retry_pause(options, 1) == 100ms);
  CHECK(retry_pause(options, 3) == 400ms);
  CHECK(retry_pause(options, std::numeric_limits<std::int64_t>::max()) == 10'000ms);
}

}  // namespace
}  // namespace baton::client
