#include <baton/consumer.h>
#include <unistd.h>

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "base/ids.h"
#include "base/text.h"
#include "proto/record_matcher.h"
#include "tools/cli/commands.h"
#include "tools/cli/finish_line.h"
#include "tools/cli/record_printer.h"
#include "tools/cli/stop_signal.h"
#include "tools/cli/table.h"

namespace baton::cli {
namespace {

constexpr Millis kPollTimeout{100};
// How soon new topics and partitions are noticed without a group, and deleted ones under --until-end.
constexpr Millis kTopicCheckInterval = std::chrono::seconds(1);

PlacedRecord placed(const Record& record, bool with_headers) {
  PlacedRecord view{record.topic(), record.partition(), record.offset(), record.timestamp(),
                    record.timestamp_type()};
  if (record.has_key()) view.key = record.key();
  if (record.has_value()) view.value = record.value();
  if (!with_headers) return view;
  for (const auto& [name, value] : record.headers()) view.headers.push_back({name, value});
  return view;
}

// One run of the command.
//
// The SDK commits the positions that a poll() or close() finds. So before either, the consumer is moved back
// to the first record of each partition that was not written out.
class Consumption {
 public:
  Consumption(const GlobalOptions& global, const ConsumeOptions& options, const ConsumerOptions& settings,
              RecordMatcher matcher)
      : options_(options),
        matcher_(std::move(matcher)),
        printer_(global, options.output),
        needs_headers_(global.json || options.output.format || !options.match.empty()),
        has_group_(!settings.group.empty()),
        isolation_(settings.isolation_level),
        records_left_(options.count.value_or(std::numeric_limits<std::int64_t>::max())),
        consumer_(make_client<Consumer>(settings)),
        admin_(connect(same_cluster_as(settings))) {
    for (const std::string& topic : options.topics) partition_counts_[topic] = 0;
    if (options.to || options.until_end || (options.last && !options.follows))
      finish_line_.emplace(consumer_, admin_, settings,
                           options.to.value_or(Position{Position::Kind::kLatest}));
  }

  void run() {
    const StopWatcher waker([this] { consumer_.wakeup(); }, STDOUT_FILENO);
    try {
      start();
      while (!is_done()) print(consumer_.poll(kPollTimeout));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kWakeup) throw;
    }
    stop_requested() ? consumer_.close(kStopGrace) : consumer_.close();
    output_.throw_if_failed();
    require(misfit_);
  }

 private:
  void start() {
    const std::vector<TopicPartition> found = find_new_partitions();
    if (options_.from) starts_ = resolve(admin_, *options_.from, look_up_ranges(admin_, found, isolation_));
    if (options_.last) starts_ = find_last(admin_, *options_.last, ranges_before_end(found), isolation_);
    if (has_group_) return subscribe();

    for (const auto& [topic, count] : partition_counts_) {
      if (count == 0) print_warning(fmt::format("topic {} does not exist; waiting for it", quote(topic)));
    }
    assign(found);
  }

  OffsetRanges ranges_before_end(const std::vector<TopicPartition>& partitions) {
    OffsetRanges ranges = look_up_ranges(admin_, partitions, isolation_);
    if (!options_.to) return ranges;
    for (const auto& [where, end] : resolve(admin_, *options_.to, ranges)) ranges[where].end = end;
    return ranges;
  }

  void subscribe() {
    const auto on_removed = [this](const std::vector<TopicPartition>& removed) {
      if (finish_line_) finish_line_->on_removed(removed);
    };
    consumer_.subscribe(options_.topics,
                        {.on_partitions_revoked = on_removed,
                         .on_partitions_assigned = [this](const auto& added) { on_assigned(added); },
                         .on_partitions_lost = on_removed});
  }

  void assign(const std::vector<TopicPartition>& added) {
    consumer_.assign(partitions_);
    on_assigned(added);
  }

  void on_assigned(const std::vector<TopicPartition>& added) {
    const bool may_have_commits = has_group_ && !starts_.empty() && !added.empty();
    const Offsets commits = may_have_commits ? consumer_.committed(added) : Offsets{};
    for (const TopicPartition& where : added) {
      const auto start = starts_.find(where);
      if (start != starts_.end() && !commits.contains(where)) consumer_.seek(where, start->second);
    }
    if (finish_line_) finish_line_->on_assigned(added, partitions_);
  }

  // Adds to `partitions_`, and returns what it added.
  std::vector<TopicPartition> find_new_partitions() {
    next_topic_check_ = steady_now() + kTopicCheckInterval;
    std::map<std::string, std::int32_t> counts;
    for (const auto& [topic, known_count] : partition_counts_) {
      counts[topic] = static_cast<std::int32_t>(consumer_.partitions_for(topic).size());
      if (!finish_line_ || counts[topic] >= std::max(known_count, 1)) continue;
      fail_command("topic {} {}", quote(topic), known_count == 0 ? "does not exist" : "was deleted");
    }

    std::vector<TopicPartition> added;
    for (auto& [topic, known_count] : partition_counts_) {
      if (counts[topic] <= known_count) continue;
      for (const TopicPartition& where : select_partitions(topic, counts[topic], options_.partitions)) {
        if (where.partition >= known_count) added.push_back(where);
      }
      known_count = counts[topic];
    }
    partitions_.insert(partitions_.end(), added.begin(), added.end());
    return added;
  }

  // A group's rebalances bring new partitions; without one, that is the command's job.
  void follow_topics() {
    if (steady_now() < next_topic_check_ || (has_group_ && !finish_line_)) return;
    const std::vector<TopicPartition> added = find_new_partitions();
    if (!has_group_ && !added.empty()) assign(added);
  }

  bool is_done() {
    if (records_left_ == 0 || !misfit_ || stop_requested() || !output_.is_open()) return true;
    try {
      follow_topics();
      return finish_line_ && finish_line_->is_reached();
    } catch (const Error& error) {
      if (!is_transient(error)) throw;
      return false;
    }
  }

  void print(const Records& records) {
    lines_.clear();
    std::vector<const Record*> wanted;
    PartitionOffsets first_unwritten;
    std::vector<TopicPartition> finished;
    for (const Record& record : records) {
      const bool is_beyond_end = finish_line_ && finish_line_->is_beyond(record);
      if (!is_beyond_end && misfit_ && std::ssize(wanted) < records_left_) {
        PlacedRecord view = placed(record, needs_headers_);
        if (!matcher_.matches(view.key, view.headers) || !record.value().contains(options_.contains))
          continue;
        misfit_ = printer_.append(std::move(view), lines_);
        if (misfit_) {
          wanted.push_back(&record);
          continue;
        }
      }
      if (first_unwritten.try_emplace(record.topic_partition(), record.offset()).second && is_beyond_end)
        finished.push_back(record.topic_partition());
    }

    const std::size_t written = output_.write(lines_);
    records_left_ -= static_cast<std::int64_t>(written);
    for (std::size_t i = wanted.size(); i > written; --i) {
      first_unwritten[wanted[i - 1]->topic_partition()] = wanted[i - 1]->offset();
    }
    for (const auto& [where, offset] : first_unwritten) consumer_.seek(where, offset);
    if (!finished.empty()) consumer_.pause(finished);
    status_.show("Wrote {}", counted(records_written_ += static_cast<std::int64_t>(written), "record"));
  }

  const ConsumeOptions& options_;
  const RecordMatcher matcher_;
  RecordPrinter printer_;
  const bool needs_headers_;
  const bool has_group_;
  const IsolationLevel isolation_;
  std::int64_t records_left_;
  LineWriter output_{STDOUT_FILENO};
  LineBuffer lines_;
  StatusLine status_{output_.is_file()};
  std::int64_t records_written_ = 0;
  Status misfit_;  // A value that cannot be decoded ends the command, and stays uncommitted.

  // What has been seen of the topics. A count of 0 means that the topic is missing.
  std::map<std::string, std::int32_t> partition_counts_;
  std::vector<TopicPartition> partitions_;
  Instant next_topic_check_;
  // Where --from was when the command began. Partitions that appear later follow auto.offset.reset.
  PartitionOffsets starts_;
  std::optional<FinishLine> finish_line_;

  // After what its listener uses, so that it is destroyed first.
  Consumer consumer_;
  Admin admin_;
};

}  // namespace

void consume(const GlobalOptions& global, const ConsumeOptions& options) {
  auto settings = client_options<ConsumerOptions>(global, options.properties);
  if (options.group) settings.group = *options.group;
  if (!settings.group.empty() && !options.partitions.empty()) {
    fail_usage("--partition cannot be used with a group, which assigns partitions itself");
  }
  if (!settings.group.empty() && options.last)
    fail_usage("--last cannot be used with a group, which goes on from its commits");
  for (const std::string& topic : options.topics) require(check_topic_name(topic));
  Result<RecordMatcher> matcher = RecordMatcher::compile(options.match);
  if (!matcher) fail_usage("--match: {}", matcher.error().message);
  catch_stop_signals();
  Consumption(global, options, settings, std::move(*matcher)).run();
}

}  // namespace baton::cli
