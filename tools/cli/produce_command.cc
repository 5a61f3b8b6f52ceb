#include <baton/producer.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <utility>

#include "base/ids.h"
#include "base/text.h"
#include "proto/consumer_protocol.h"
#include "tools/cli/commands.h"
#include "tools/cli/json_output.h"
#include "tools/cli/line_parser.h"
#include "tools/cli/line_reader.h"
#include "tools/cli/stop_signal.h"
#include "tools/cli/table.h"

namespace baton::cli {
namespace {

// In JSON, a byte takes up to six characters, and an empty header of two bytes takes two dozen.
constexpr std::size_t kMaxJsonGrowth = 13;
// More than this many are only counted: they are one mistake, such as the wrong separator.
constexpr std::int64_t kMaxBadLinesShown = 1000;

// Long enough for a large file. If the command is killed outright, readers wait that long for its
// transaction.
constexpr Millis kAtomicTimeout = std::chrono::minutes(15);

// Whether the next line may fare better.
bool is_fault_of_the_record(const Error& error) {
  return error.code() == ErrorCode::kMessageTooLarge || error.code() == ErrorCode::kRecordListTooLarge ||
         error.code() == ErrorCode::kInvalidRecord || error.code() == ErrorCode::kInvalidTimestamp;
}

// What became of each line. Thread-safe.
class Deliveries {
 public:
  // If it `is_atomic`, any failure ends the command, and is left for the caller to print.
  explicit Deliveries(bool is_atomic) : is_atomic_(is_atomic) {}

  void delivered() { delivered_.fetch_add(1, std::memory_order_relaxed); }

  // A blank line, where each needs a key or is JSON.
  void skipped() { ++skipped_; }

  void bad_line(std::int64_t number, std::string_view cause) {
    const std::scoped_lock lock(mutex_);
    note_failure(number, cause);
    if (is_atomic_) return request_stop();
    if (++bad_lines_ <= kMaxBadLinesShown) print_error(fmt::format("line {}: {}", number, cause));
    if (bad_lines_ == kMaxBadLinesShown + 1) print_error("further bad lines are only counted");
  }

  // An error that every later line would meet too ends the command.
  void failed(std::int64_t number, const Error& error) {
    // These two only follow from an abort.
    if (is_atomic_ && (error.code() == ErrorCode::kClosed || error.code() == ErrorCode::kInvalidTxnState))
      return;
    if (is_atomic_ || is_fault_of_the_record(error)) return bad_line(number, error.what());
    const std::scoped_lock lock(mutex_);
    note_failure(number, error.what());
    if (!std::exchange(has_given_up_, true)) print_error(fmt::format("line {}: {}", number, error.what()));
    request_stop();
  }

  std::int64_t delivered_count() const { return delivered_; }
  std::int64_t skipped_count() const { return skipped_; }

  struct FailedLine {
    std::int64_t number;
    std::string cause;
  };

  std::optional<FailedLine> first_failed() const {
    const std::scoped_lock lock(mutex_);
    return first_failed_;
  }

 private:
  void note_failure(std::int64_t number, std::string_view cause) {
    if (!first_failed_ || number < first_failed_->number) first_failed_ = {number, std::string(cause)};
  }

  const bool is_atomic_;
  std::atomic<std::int64_t> delivered_ = 0;
  std::atomic<std::int64_t> skipped_ = 0;
  mutable std::mutex mutex_;
  std::optional<FailedLine> first_failed_;
  std::int64_t bad_lines_ = 0;
  bool has_given_up_ = false;
};

void send(const ProducerRecord& record, std::int64_t number, Producer& producer, Deliveries& deliveries) {
  try {
    producer.send(record, [&deliveries, number](const RecordMetadata&, const Error* error) {
      error == nullptr ? deliveries.delivered() : deliveries.failed(number, *error);
    });
  } catch (const Error& error) {
    deliveries.failed(number, error);
  }
}

void check_flags(const ProduceOptions& options) {
  const bool is_json = options.format == InputFormat::kJson;
  if (options.keeps_partitions && !is_json) fail_usage("--keep-partitions needs --format json");
  if (is_json && (options.key_separator || options.null_marker || !options.is_text))
    fail_usage("--format json takes none of --key-separator, --null-marker and --no-crlf");
}

ProducerOptions producer_options(const GlobalOptions& global, const ProduceOptions& options) {
  auto settings = client_options<ProducerOptions>(global, options.properties);
  if (!options.is_atomic) {
    if (settings.transactional_id) fail_usage("transactional.id needs --atomic");
    return settings;
  }
  if (!settings.transactional_id) settings.transactional_id = new_member_id("baton-produce");
  if (!settings.transaction_timeout) settings.transaction_timeout = kAtomicTimeout;
  return settings;
}

// Returns how many lines it has read.
std::int64_t send_lines(LineReader& input, LineParser& parser, std::string_view too_long, Producer& producer,
                        Deliveries& deliveries) {
  std::int64_t lines_read = 0;
  StatusLine status(isatty(STDIN_FILENO) == 0);
  while (const std::optional<Line> line = input.next()) {
    if (line->number == 1) {
      if (parser.is_only_a_mark(input.first_bytes())) break;
      require(parser.check_start(input.first_bytes(), line->text));
    }
    lines_read = line->number;
    const Result<const ProducerRecord*> record =
        line->is_too_long ? fail(ErrorCode::kMessageTooLarge, "{}", too_long) : parser.parse(line->text);
    if (!record) {
      deliveries.bad_line(lines_read, record.error().message);
    } else {
      *record == nullptr ? deliveries.skipped() : send(**record, lines_read, producer, deliveries);
    }
    status.show("Read {} lines, and delivered {}", lines_read, deliveries.delivered_count());
  }
  producer.flush();
  return lines_read;
}

// Commits, unless a line has failed or the command was stopped. Then it fails with the cause.
Status commit(Producer& producer, const Deliveries& deliveries) {
  if (const auto first = deliveries.first_failed())
    return fail(ErrorCode::kInvalidTxnState, "line {}: {}", first->number, first->cause);
  if (stop_requested()) return fail(ErrorCode::kInvalidTxnState, "the command was stopped");
  try {
    producer.commit_transaction();
    return {};
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kTimedOut && error.code() != ErrorCode::kProducerFenced)
      return fail(error.code(), "{}", error.what());
    throw UnknownOutcome(fmt::format(
        "either all lines were stored or none, but the commit was not confirmed: {}", error.what()));
  }
}

}  // namespace

void produce(const GlobalOptions& global, const ProduceOptions& options) {
  check_flags(options);
  const ProducerOptions settings = producer_options(global, options);
  Deliveries deliveries(options.is_atomic);
  auto producer = make_client<Producer>(settings);
  require(check_topic_name(options.topic));
  catch_stop_signals();
  Admin admin = connect(same_cluster_as(settings));
  LineParser parser(options,
                    options.keeps_partitions ? admin.describe_topic(options.topic).partition_count : 0);
  if (options.is_atomic) {
    producer.init_transactions();
    producer.begin_transaction();
  }

  std::int64_t lines_read = 0;
  Status committed;
  const std::size_t growth = options.format == InputFormat::kJson ? kMaxJsonGrowth : 1;
  const std::string too_long =
      fmt::format("longer than {}max.request.size, {} bytes",
                  growth > 1 ? fmt::format("{} times ", growth) : "", settings.max_request_bytes);
  LineReader input(STDIN_FILENO, growth * settings.max_request_bytes, /*allows_cr=*/options.is_text);
  {
    // Closing ends a send() or a flush() that is waiting for a broker, and aborts an open transaction.
    const StopWatcher closer([&] { producer.close(kStopGrace); });
    lines_read = send_lines(input, parser, too_long, producer, deliveries);
    if (options.is_atomic) committed = commit(producer, deliveries);
  }
  const std::int64_t lines_delivered = committed ? deliveries.delivered_count() : 0;
  const std::int64_t lines_failed = lines_read - lines_delivered - deliveries.skipped_count();
  if (global.json) {
    print_line(flat_json({{"topic", options.topic},
                          {"lines", lines_read},
                          {"delivered", lines_delivered},
                          {"skipped", deliveries.skipped_count()},
                          {"failed", lines_failed}}));
  }

  if (!committed) fail_command("nothing was stored: {}", committed.error().message);
  const bool was_cut_off = input.left_input_unread();
  if (const auto first = deliveries.first_failed()) {
    fail_command("failed to deliver {} of {}, starting at line {}{}", lines_failed,
                 counted(lines_read, "line"), first->number, was_cut_off ? "; the rest was not read" : "");
  }
  if (was_cut_off) fail_command("stopped after line {}; the rest was not sent", lines_read);
}

}  // namespace baton::cli
