#include "broker/search/leader_search.h"

#include <map>
#include <queue>
#include <utility>

#include "broker/peers/messages.h"

namespace baton::broker {

v1::SearchRecordsResponse search_as_leader(SourceTable& sources, const v1::SearchRecordsRequest& request,
                                           Instant deadline) {
  // For the matches that wait for their turn, of which each partition may have a page.
  constexpr std::size_t kMaxWaitingBytes = std::size_t{16} << 20;
  const auto memory_of = [](const v1::FoundRecord& record) { return sizeof record + record.ByteSizeLong(); };

  v1::SearchRecordsResponse response;
  auto& ranges = *response.mutable_cursor()->mutable_ranges() = request.cursor().ranges();
  // The partition whose next record may have the lowest rank goes first, which merges them all.
  using Turn = std::pair<Rank, int>;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
  for (int i = 0; i < ranges.size(); ++i) turns.emplace(least_rank(ranges[i]), i);

  std::map<int, RangeScanner> scanners;
  PageRoom room(request);
  std::size_t waiting_bytes = 0;
  for (bool may_step = true; !turns.empty() && !room.is_full();) {
    const int index = turns.top().second;
    turns.pop();
    RangeScanner& scanner =
        scanners.try_emplace(index, sources, request, ranges[index], response).first->second;
    if (std::deque<v1::FoundRecord>& matches = scanner.matches(); !matches.empty()) {
      waiting_bytes -= memory_of(matches.front());
      room.add(*response.add_records() = std::move(matches.front()));
      matches.pop_front();
    } else if (may_step) {
      if (const Status stepped = scanner.step(room); !stepped)
        encode_failure(stepped.error(), *scanner.range().mutable_error());
      for (const v1::FoundRecord& record : matches) waiting_bytes += memory_of(record);
      may_step = steady_now() < deadline && waiting_bytes < kMaxWaitingBytes;
    } else {
      break;
    }
    if (!scanner.matches().empty() || (!is_finished(scanner.range()) && !scanner.range().has_error()))
      turns.emplace(scanner.next_rank(), index);
  }
  for (auto& [index, scanner] : scanners) {
    if (!scanner.matches().empty())
      put_back(scanner.matches().front(), request.newest_first(), scanner.range());
  }
  return response;
}

}  // namespace baton::broker
