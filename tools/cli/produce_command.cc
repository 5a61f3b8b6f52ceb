#include <baton/producer.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <mutex>
#include <utility>

#include "base/ids.h"
#include "base/text.h"
#include "proto/consumer_protocol.h"
#include "tools/cli/commands.h"
#include "tools/cli/json_output.h"
#include "tools/cli/line_reader.h"
#include "tools/cli/stop_signal.h"
#include "tools/cli/table.h"

namespace baton::cli {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";
// UTF-32's little-endian mark begins with UTF-16's, so it comes first.
constexpr std::array kWideMarks{std::pair("\xff\xfe\0\0"sv, "UTF-32"), std::pair("\0\0\xfe\xff"sv, "UTF-32"),
                                std::pair("\xff\xfe"sv, "UTF-16"), std::pair("\xfe\xff"sv, "UTF-16")};

// More than this many are only counted: they are one mistake, such as the wrong separator.
constexpr std::int64_t kMaxBadLinesShown = 1000;

// Long enough for a large file. If the command is killed outright, readers wait that long for its
// transaction.
constexpr Millis kAtomicTimeout = std::chrono::minutes(15);

std::unexpected<Failure> refuse(std::string_view cause) {
  return fail(ErrorCode::kInvalidArgument, "{}, or give --no-crlf to send every byte as it is", cause);
}

// Fails if the input's first bytes show it to be UTF-16 or UTF-32, of which no line can be read.
Status check_encoding(std::string_view first_bytes) {
  for (const auto& [mark, name] : kWideMarks) {
    if (!first_bytes.starts_with(mark)) continue;
    return refuse(fmt::format("the input is {0}; convert it with `iconv -f {0} -t UTF-8`", name));
  }
  if (!first_bytes.contains('\0')) return {};
  return refuse("the input has NUL bytes, as UTF-16 has; convert it to UTF-8 with iconv");
}

// Whether it is an empty file as some editors save one.
bool is_only_a_mark(std::string_view input) { return input == kUtf8Mark; }

// The line without a byte-order mark or the CR of a CRLF. Fails unless it is one line of UTF-8.
Result<std::string_view> clean_line(std::string_view line) {
  // Files that were joined have a mark at the start of each.
  if (line.starts_with(kUtf8Mark)) line.remove_prefix(kUtf8Mark.size());
  while (line.ends_with('\r')) line.remove_suffix(1);
  if (line.contains('\r')) return refuse("it has a CR that may end a line; use one kind of line end");
  if (line.contains(kUtf8Mark))
    return refuse("it has a byte-order mark inside, as where files were joined without a line end; mend it");
  if (line.contains('\0') || !is_utf8(line)) {
    return refuse("it is not UTF-8 text; convert it, as with `iconv -f WINDOWS-1252 -t UTF-8`");
  }
  return line;
}

// Whether the next line may fare better.
bool is_fault_of_the_record(const Error& error) {
  return error.code() == ErrorCode::kMessageTooLarge || error.code() == ErrorCode::kRecordListTooLarge ||
         error.code() == ErrorCode::kInvalidRecord;
}

// What became of each line. Thread-safe.
class Deliveries {
 public:
  // If it `is_atomic`, any failure ends the command, and is left for the caller to print.
  explicit Deliveries(bool is_atomic) : is_atomic_(is_atomic) {}

  void delivered() { delivered_.fetch_add(1, std::memory_order_relaxed); }

  // A blank line, where each needs a key.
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

// Turns lines into records and sends them.
class LineSender {
 public:
  LineSender(const ProduceOptions& options, Producer& producer, Deliveries& deliveries)
      : options_(options), producer_(producer), deliveries_(deliveries), record_{.topic = options.topic} {
    for (const auto& [name, value] : options.headers) record_.headers.push_back({name, value});
  }

  void send(std::int64_t number, std::string_view text) {
    if (options_.is_text) {
      const Result<std::string_view> clean = clean_line(text);
      if (!clean) return deliveries_.bad_line(number, clean.error().message);
      text = *clean;
    }
    if (const auto& separator = options_.key_separator) {
      const std::size_t key_length = text.find(*separator);
      if (key_length == std::string_view::npos) {
        if (options_.is_text ? trim(text).empty() : text.empty()) return deliveries_.skipped();
        return deliveries_.bad_line(number,
                                    fmt::format("no key separator {} in {}", quote(*separator), quote(text)));
      }
      record_.key = field(text.substr(0, key_length));
      text.remove_prefix(key_length + separator->size());
    }
    record_.value = field(text);
    send_record(number);
  }

 private:
  RecordField field(std::string_view bytes) const {
    return bytes == options_.null_marker ? RecordField() : RecordField(bytes);
  }

  void send_record(std::int64_t number) {
    try {
      producer_.send(record_, [&deliveries = deliveries_, number](const RecordMetadata&, const Error* error) {
        error == nullptr ? deliveries.delivered() : deliveries.failed(number, *error);
      });
    } catch (const Error& error) {
      deliveries_.failed(number, error);
    }
  }

  const ProduceOptions& options_;
  Producer& producer_;
  Deliveries& deliveries_;
  ProducerRecord record_;
};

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
std::int64_t send_lines(LineReader& input, const ProduceOptions& options, std::size_t max_line_bytes,
                        Producer& producer, Deliveries& deliveries) {
  std::int64_t lines_read = 0;
  LineSender sender(options, producer, deliveries);
  while (const std::optional<Line> line = input.next()) {
    if (line->number == 1 && options.is_text) {
      if (is_only_a_mark(input.first_bytes())) break;
      require(check_encoding(input.first_bytes()));
    }
    lines_read = line->number;
    if (line->is_too_long) {
      deliveries.bad_line(line->number,
                          fmt::format("longer than max.request.size, {} bytes", max_line_bytes));
    } else {
      sender.send(line->number, line->text);
    }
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
  const ProducerOptions settings = producer_options(global, options);
  Deliveries deliveries(options.is_atomic);
  auto producer = make_client<Producer>(settings);
  require(check_topic_name(options.topic));
  catch_stop_signals();
  require_broker(same_cluster_as(settings));
  if (options.is_atomic) {
    producer.init_transactions();
    producer.begin_transaction();
  }

  std::int64_t lines_read = 0;
  Status committed;
  LineReader input(STDIN_FILENO, settings.max_request_bytes, /*allows_cr=*/options.is_text);
  {
    // Closing ends a send() or a flush() that is waiting for a broker, and aborts an open transaction.
    const StopWatcher closer([&] { producer.close(kStopGrace); });
    lines_read = send_lines(input, options, settings.max_request_bytes, producer, deliveries);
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
