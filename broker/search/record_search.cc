#include "broker/search/record_search.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/server/gather.h"
#include "base/text.h"
#include "broker/search/leader_search.h"

namespace baton::broker {
namespace {

using SearchRanges = std::map<PartitionIndex, SearchRange>;

// It runs from the call's arrival, so that many searches at once each get less done, and none waits long.
constexpr Millis kSearchTurn{250};
constexpr int kMaxHeaderConditions = 100;
constexpr int kMaxSearchNotes = 10;

// Gives a new search its cursor, and checks that of one that goes on.
Status prepare_cursor(const TopicInfo& topic, v1::SearchRecordsRequest& request) {
  if (request.headers_size() > kMaxHeaderConditions)
    return fail(ErrorCode::kInvalidRequest, "a search may name at most {} headers", kMaxHeaderConditions);
  if (!request.has_cursor()) {
    v1::SearchCursor& cursor = *request.mutable_cursor();
    cursor.set_topic_id(std::string(topic.id.raw()));
    for (const PartitionIndex index : std::set(request.partitions().begin(), request.partitions().end()))
      cursor.add_ranges()->set_partition(index);
    for (PartitionIndex index = 0; request.partitions().empty() && index < topic.partition_count; ++index)
      cursor.add_ranges()->set_partition(index);
  }
  if (request.cursor().topic_id() != topic.id.raw())
    return fail(ErrorCode::kInvalidRequest,
                "the cursor is of another topic, or of a deleted one of this name");
  const auto is_count = [](std::int64_t number) { return number >= 0 && number < std::int64_t{1} << 62; };
  std::set<PartitionIndex> seen;
  for (SearchRange& range : *request.mutable_cursor()->mutable_ranges()) {
    BATON_TRY(check_partition(topic, range.partition()));
    if (!seen.insert(range.partition()).second || !is_count(range.from()) || !is_count(range.to()) ||
        !is_count(request.cursor().offset_count()))
      return fail(ErrorCode::kInvalidRequest, "the cursor is damaged");
    range.clear_error();
  }
  return {};
}

// Stands in for the page of a leader that has not answered.
v1::SearchRecordsResponse failed_page(v1::SearchCursor cursor, const Failure& failure) {
  v1::SearchRecordsResponse page;
  cursor.clear_offset_count();
  for (SearchRange& range : *cursor.mutable_ranges()) encode_failure(failure, *range.mutable_error());
  *page.mutable_cursor() = std::move(cursor);
  return page;
}

// A record may go out only if no partition can still bring an earlier one. The others go back into their
// ranges.
void merge_records(const v1::SearchRecordsRequest& request, std::vector<v1::FoundRecord*> found,
                   SearchRanges& ranges, v1::SearchRecordsResponse& response) {
  Rank horizon = std::numeric_limits<Rank>::max();
  for (const auto& [partition, range] : ranges) {
    if (!is_finished(range) && !range.has_error()) horizon = std::min(horizon, least_rank(range));
  }
  std::ranges::stable_sort(found, {}, &v1::FoundRecord::rank);
  auto next = found.begin();
  for (PageRoom room(request); next != found.end() && !room.is_full() && (*next)->rank() <= horizon; ++next) {
    (*next)->clear_rank();
    room.add(*response.add_records() = std::move(**next));
  }
  for (auto last = found.end(); last != next;) {
    const v1::FoundRecord& record = **--last;
    put_back(record, request.newest_first(), ranges[record.partition()]);
  }
}

Result<v1::SearchRecordsResponse> merge_pages(const v1::SearchRecordsRequest& request,
                                              std::vector<v1::SearchRecordsResponse> pages) {
  v1::SearchRecordsResponse response;
  const auto note = [&response](const std::string& text) {
    if (response.notes_size() < kMaxSearchNotes) response.add_notes(text);
  };
  v1::SearchCursor cursor = request.cursor();
  SearchRanges ranges;
  std::vector<v1::FoundRecord*> found;
  for (v1::SearchRecordsResponse& page : pages) {
    cursor.set_offset_count(cursor.offset_count() + page.cursor().offset_count());
    for (const SearchRange& range : page.cursor().ranges()) ranges[range.partition()] = range;
    for (v1::FoundRecord& record : *page.mutable_records()) found.push_back(&record);
    std::ranges::for_each(page.notes(), note);
  }
  const auto failure_of = [&request](const SearchRange& range) {
    return fail(decode_failure(range.error()).code, "cannot search {}: {}",
                to_string(TopicPartition{request.topic(), range.partition()}), range.error().message());
  };
  if (found.empty() && !ranges.empty() &&
      std::ranges::all_of(ranges, [](const auto& each) { return each.second.has_error(); }))
    return failure_of(ranges.begin()->second);

  merge_records(request, std::move(found), ranges, response);
  std::int64_t searched = cursor.offset_count();
  for (auto& [partition, range] : ranges) {
    if (is_finished(range)) continue;
    if (range.has_error()) note(failure_of(range).error().message);
    range.clear_error();
    searched -= std::min(searched, range.to() - range.from());
    *cursor.add_ranges() = std::move(range);
  }
  response.set_searched_offsets(searched);
  response.set_total_offsets(cursor.offset_count());
  if (!cursor.ranges().empty()) *response.mutable_cursor() = std::move(cursor);
  return response;
}

}  // namespace

void RecordSearch::search(v1::SearchRecordsRequest request, const Rights& rights, Done done) {
  const Result<TopicPtr> topic = catalog_.find(request.topic());
  if (!topic) return done(std::unexpected(topic.error()));
  if (is_refused(prepare_cursor(**topic, request), done)) return;
  if (request.led_only()) return search_here(std::move(request), std::move(done));

  google::protobuf::RepeatedPtrField<SearchRange> ranges;
  ranges.Swap(request.mutable_cursor()->mutable_ranges());
  request.set_led_only(true);
  const auto roster = catalog_.roster();
  std::map<NodeId, v1::SearchRecordsRequest> shares;
  for (SearchRange& range : ranges) {
    const NodeId leader = roster->working_leader((*topic)->partition(range.partition()));
    *shares.try_emplace(leader, request).first->second.mutable_cursor()->add_ranges() = std::move(range);
  }

  const auto ask = [&](const auto& share, Callback<v1::SearchRecordsResponse> answered) {
    const auto& [leader, question] = share;
    Done take = [cursor = question.cursor(),
                 answered = std::move(answered)](Result<v1::SearchRecordsResponse> page) mutable {
      answered(page ? std::move(*page) : failed_page(std::move(cursor), page.error()));
    };
    if (leader == self_) return search_here(question, std::move(take));
    if (leader == kNoNode) return take(fail(ErrorCode::kLeaderNotAvailable, "it has no leader"));
    peers_.call(leader, question, rights, [take = std::move(take)](const NodeReply& reply) mutable {
      take(take_response<v1::SearchRecordsResponse>(reply));
    });
  };
  gather<v1::SearchRecordsResponse>(
      shares, ask, [request, done = std::move(done)](std::vector<v1::SearchRecordsResponse> pages) mutable {
        done(merge_pages(request, std::move(pages)));
      });
}

void RecordSearch::search_here(v1::SearchRecordsRequest request, Done done) {
  queue_.run(
      [this, request = std::move(request), deadline = steady_now() + kSearchTurn]()
          -> Result<v1::SearchRecordsResponse> { return search_as_leader(sources_, request, deadline); },
      std::move(done));
}

}  // namespace baton::broker
