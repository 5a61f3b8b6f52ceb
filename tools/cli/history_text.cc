#include "tools/cli/history_text.h"

#include <fmt/core.h>

#include "base/text.h"
#include "tools/cli/table.h"
#include "tools/cli/time_text.h"

namespace baton::cli {
namespace {

std::string in_ms(Millis time) { return fmt::format("{} ms", time.count()); }

std::string heading_of(const Rebalance& rebalance) {
  std::vector<std::string> facts{std::string(to_string(rebalance.protocol))};
  if (rebalance.duration) {
    facts.push_back("took " + in_ms(*rebalance.duration));
    facts.push_back(counted(rebalance.member_count, "member"));
  } else {
    facts.emplace_back("unfinished");
  }
  facts.push_back(counted(rebalance.hand_off_count, "partition") + " moved");
  if (rebalance.hand_off_count > 0) facts.push_back("longest wait " + in_ms(rebalance.longest_wait));
  return fmt::format("Rebalance {} at {}: {}\n", rebalance.number, format_time(rebalance.start_time),
                     joined(facts));
}

std::string rest_of(std::int64_t total, std::int64_t listed, std::string_view noun) {
  return total > listed ? fmt::format("  and {}\n", counted(total - listed, noun)) : "";
}

std::string rebalance_text(const Rebalance& rebalance) {
  std::string text = heading_of(rebalance);
  for (const std::string& cause : rebalance.causes) text += fmt::format("  {}\n", printable(cause));
  text += rest_of(rebalance.cause_count, std::ssize(rebalance.causes), "other cause");
  if (rebalance.hand_offs.empty()) return text;

  Table table({{"TOPIC"}, {"PARTITION", Align::kRight}, {"WAITED", Align::kRight}, {"FROM"}, {"TO"}});
  for (const auto& [where, from, to, waited] : rebalance.hand_offs) {
    table.add_row({where.topic, std::to_string(where.partition), to.empty() ? "" : in_ms(waited), from, to});
  }
  const std::string rows = table.render();
  for (const std::string_view row : split_list(rows, '\n')) text += fmt::format("  {}\n", row);
  return text + rest_of(rebalance.hand_off_count, std::ssize(rebalance.hand_offs), "other partition");
}

}  // namespace

std::string history_text(const std::string& group, const std::vector<Rebalance>& history) {
  if (history.empty()) return fmt::format("Group {} has had no rebalance.\n", printable(group));
  std::string text;
  for (const Rebalance& rebalance : history) text += (text.empty() ? "" : "\n") + rebalance_text(rebalance);
  return text;
}

}  // namespace baton::cli
