#include "tools/cli/produce_command.h"

#include <baton/producer.h>
#include <unistd.h>

#include <atomic>
#include <mutex>

#include "base/ids.h"
#include "base/text.h"
#include "tools/cli/json_output.h"
#include "tools/cli/line_reader.h"
#include "tools/cli/stop_signal.h"
#include "tools/cli/table.h"
#include "tools/cli/text_line.h"

namespace baton::cli {
namespace {

// More than this many are only counted: they are one mistake, such as the wrong separator.
constexpr std::int64_t kMaxBadLinesShown = 1000;

// Whether the next line may fare better.
bool is_fault_of_the_record(const Error& error) {
  return error.code() == ErrorCode::kMessageTooLarge || error.code() == ErrorCode::kRecordListTooLarge ||
         error.code() == ErrorCode::kInvalidRecord;
}

// What became of each line. Thread-safe.
class Deliveries {
 public:
  void delivered() { delivered_.fetch_add(1, std::memory_order_relaxed); }

  void skipped() { ++skipped_; }

  void bad_line(std::int64_t number, std::string_view cause) {
    const std::scoped_lock lock(mutex_);
    note_failure(number);
    if (++bad_lines_ <= kMaxBadLinesShown) print_error(fmt::format("line {}: {}", number, cause));
    if (bad_lines_ == kMaxBadLinesShown + 1) print_error("further bad lines are only counted");
  }

  // An error that every later line would meet too ends the command.
  void failed(std::int64_t number, const Error& error) {
    if (is_fault_of_the_record(error)) return bad_line(number, error.what());
    const std::scoped_lock lock(mutex_);
    note_failure(number);
    if (!std::exchange(has_given_up_, true)) print_error(fmt::format("line {}: {}", number, error.what()));
    request_stop();
  }

  std::int64_t delivered_count() const { return delivered_; }
  std::int64_t skipped_count() const { return skipped_; }

  std::optional<std::int64_t> first_failed_line() const {
    const std::scoped_lock lock(mutex_);
    return first_failed_line_;
  }

 private:
  void note_failure(std::int64_t number) {
    first_failed_line_ = std::min(number, first_failed_line_.value_or(number));
  }

  std::atomic<std::int64_t> delivered_ = 0;
  std::atomic<std::int64_t> skipped_ = 0;
  mutable std::mutex mutex_;
  std::optional<std::int64_t> first_failed_line_;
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

}  // namespace

void produce(const GlobalOptions& global, const ProduceOptions& options) {
  const auto settings = client_options<ProducerOptions>(global, options.properties);
  Deliveries deliveries;
  auto producer = make_client<Producer>(settings);
  require(check_topic_name(options.topic));
  catch_stop_signals();
  require_broker(same_cluster_as(settings));

  ProduceReport report{.topic = options.topic};
  LineReader input(STDIN_FILENO, settings.max_request_bytes, /*allows_cr=*/options.is_text);
  {
    // Closing ends a send() or a flush() that is waiting for a broker.
    const StopWatcher closer([&] { producer.close(kStopGrace); });
    LineSender sender(options, producer, deliveries);
    while (const std::optional<Line> line = input.next()) {
      if (line->number == 1 && options.is_text) {
        if (is_only_a_mark(input.first_bytes())) break;
        require(check_encoding(input.first_bytes()));
      }
      report.lines_read = line->number;
      if (line->is_too_long) {
        deliveries.bad_line(
            line->number, fmt::format("longer than max.request.size, {} bytes", settings.max_request_bytes));
      } else {
        sender.send(line->number, line->text);
      }
    }
    producer.flush();
  }
  report.lines_delivered = deliveries.delivered_count();
  report.lines_skipped = deliveries.skipped_count();
  if (global.json) print_line(to_json(report));

  const bool was_cut_off = input.left_input_unread();
  if (const auto first = deliveries.first_failed_line()) {
    fail_command("failed to deliver {} of {}, starting at line {}{}", report.lines_failed(),
                 counted(report.lines_read, "line"), *first, was_cut_off ? "; the rest was not read" : "");
  }
  if (was_cut_off) fail_command("stopped after line {}; the rest was not sent", report.lines_read);
}

}  // namespace baton::cli
