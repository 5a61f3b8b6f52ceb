#include <unistd.h>

#include <limits>
#include <set>

#include "tools/cli/commands.h"
#include "tools/cli/record_printer.h"
#include "tools/cli/stop_signal.h"
#include "tools/cli/table.h"

namespace baton::cli {
namespace {

constexpr std::int64_t kSearchPageRecords = 1000;

SearchBound bound_at(const std::optional<Position>& position, const OffsetRanges& ranges) {
  if (!position) return {};
  if (is_time(*position, ranges)) return {.timestamp = position->value};
  return {.offset = position->kind == Position::Kind::kLatest ? std::numeric_limits<Offset>::max()
                                                              : position->value};
}

PlacedRecord placed(std::string_view topic, const FoundRecord& found) {
  PlacedRecord record{topic,     found.partition, found.offset, found.timestamp, found.timestamp_type,
                      found.key, found.value};
  for (const SearchHeader& header : found.headers) record.headers.push_back({header.name, header.value});
  return record;
}

}  // namespace

void search_topic(const GlobalOptions& global, const SearchOptions& options) {
  RecordPrinter printer(global, options.output);
  Admin admin = connect(global);
  RecordSearch search = options.search;
  const auto partitions =
      select_partitions(search.topic, admin.describe_topic(search.topic).partition_count, search.partitions);
  const OffsetRanges ranges =
      options.from || options.to ? look_up_online_ranges(admin, partitions) : OffsetRanges();
  search.from = bound_at(options.from, ranges);
  search.to = bound_at(options.to, ranges);

  catch_stop_signals();
  LineWriter output(STDOUT_FILENO);
  StatusLine status(!output.is_pipe());
  std::set<std::string> notes;
  const std::int64_t most = options.count.value_or(std::numeric_limits<std::int64_t>::max());
  std::int64_t found = 0;
  SearchPage page;
  do {
    search.limit = static_cast<std::int32_t>(std::min(most - found, kSearchPageRecords));
    page = admin.search(search, page.cursor);
    for (const std::string& note : page.notes) {
      if (notes.insert(note).second) print_warning(note);
    }
    LineBuffer lines;
    Status fit;
    for (auto next = page.records.begin(); fit && next != page.records.end(); ++next)
      fit = printer.append(placed(search.topic, *next), lines);
    if (!page.records.empty()) StatusLine::erase();
    found += static_cast<std::int64_t>(output.write(lines));
    require(fit);
    status.show("Searched {} of {}, found {}", page.searched_offsets, counted(page.total_offsets, "offset"),
                found);
  } while (page.cursor && found < most && output.is_open() && !stop_requested());
  output.throw_if_failed();
  if (stop_requested())
    fail_command("the search was stopped after {} of {}", page.searched_offsets,
                 counted(page.total_offsets, "offset"));
  if (found == 0 && output.is_open())
    print_progress(fmt::format("No match in {}.", counted(page.total_offsets, "offset")));
}

}  // namespace baton::cli
