#include "base/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/json_output.h"
#include "tools/cli/table.h"
#include "tools/cli/units.h"

namespace baton::cli {
namespace {

// Empty unless the transaction is unfinished.
std::string open_for(const TransactionDescription& transaction) {
  if (!is_unfinished(transaction.state) || !transaction.start_time) return "";
  return format_duration(Millis(wall_now() - *transaction.start_time));
}

std::string producer_of(const TransactionDescription& transaction) {
  return fmt::format("{}/{}", transaction.producer_id, transaction.producer_epoch);
}

}  // namespace

void list_transactions(const GlobalOptions& global, const TransactionOptions& options) {
  using enum TransactionState;
  using enum Align;
  const std::vector<TransactionDescription> listed = connect(global).list_transactions(
      options.all ? std::vector<TransactionState>() : std::vector{kOngoing, kPrepareCommit, kPrepareAbort});
  if (global.json) return print_line(to_json(listed));
  Table table({{"ID"},
               {"STATE"},
               {"AGE", kRight},
               {"TIMEOUT", kRight},
               {"PARTITIONS", kRight},
               {"PRODUCER", kRight}});
  for (const TransactionDescription& each : listed) {
    table.add_row({each.transactional_id, std::string(to_string(each.state)), open_for(each),
                   format_duration(each.timeout), std::to_string(each.partition_count), producer_of(each)});
  }
  print(table.render());
}

void describe_transaction(const GlobalOptions& global, const TransactionOptions& options) {
  const TransactionDescription transaction = connect(global).describe_transaction(options.id);
  if (global.json) return print_line(to_json(transaction));
  const std::string age = open_for(transaction);
  print_line(fmt::format("Transactional id {}: {}{}, timeout {}, producer {}", printable(options.id),
                         to_string(transaction.state), age.empty() ? "" : ", begun " + age + " ago",
                         format_duration(transaction.timeout), producer_of(transaction)));
  if (transaction.partitions.empty()) return;
  Table table({{"TOPIC"}, {"PARTITION", Align::kRight}});
  for (const auto& [topic, partition] : transaction.partitions)
    table.add_row({topic, std::to_string(partition)});
  print("\n" + table.render());
}

void abort_transaction(const GlobalOptions& global, const TransactionOptions& options) {
  const TransactionDescription aborted = connect(global).abort_transaction(options.id);
  if (global.json) return print_line(flat_json({{"transactional_id", options.id}, {"aborted", true}}));
  print_line(fmt::format("Aborted the transaction of {}, which was open for {} in {}.", printable(options.id),
                         open_for(aborted), counted(aborted.partition_count, "partition")));
}

}  // namespace baton::cli
