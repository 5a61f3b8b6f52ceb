#include "storage/transactions/aborted_index.h"

#include <algorithm>
#include <utility>

namespace baton::storage {
namespace {

auto first_marker_from(auto& aborted, Offset offset) {
  return std::ranges::lower_bound(aborted, offset, {}, &AbortedTransaction::marker_offset);
}

std::pair<ProducerId, Offset> producer_and_marker(const AbortedTransaction& aborted) {
  return {aborted.producer_id, aborted.marker_offset};
}

}  // namespace

void AbortedIndex::Search::add_matches(std::span<const AbortedTransaction> candidates) {
  std::copy_if(first_marker_from(candidates, least_marker), candidates.end(), std::back_inserter(found),
               [this](const AbortedTransaction& each) { return each.first_offset < end; });
}

AbortedIndex::Search AbortedIndex::search(OffsetSpan range) const {
  Search search{.least_marker = std::max(range.first, least_marker_), .end = range.end};
  search.add_matches(recent_);
  std::copy_if(std::ranges::lower_bound(pages_, search.least_marker, {}, &Page::last_marker), pages_.end(),
               std::back_inserter(search.pages),
               [&](const Page& page) { return page.first_offset < range.end; });
  return search;
}

void AbortedIndex::forget_before(Offset offset) {
  least_marker_ = std::max(least_marker_, offset);
  pages_.erase(pages_.begin(), std::ranges::lower_bound(pages_, offset, {}, &Page::last_marker));
  recent_.erase(recent_.begin(), first_marker_from(recent_, offset));
}

void AbortedIndex::forget_from(Offset offset) {
  least_marker_ = std::min(least_marker_, offset);
  recent_.erase(first_marker_from(recent_, offset), recent_.end());
}

std::vector<AbortedTransaction> AbortedIndex::next_page(std::size_t count, Offset limit) const {
  if (recent_.size() < count || recent_[count - 1].marker_offset >= limit) return {};
  return {recent_.begin(), recent_.begin() + static_cast<std::ptrdiff_t>(count)};
}

void AbortedIndex::add_page(const Page& page) {
  pages_.push_back(page);
  recent_.erase(recent_.begin(), first_marker_from(recent_, page.last_marker + 1));
}

AbortedSet::AbortedSet(std::vector<AbortedTransaction> aborted) : aborted_(std::move(aborted)) {
  std::ranges::sort(aborted_, {}, producer_and_marker);
}

bool AbortedSet::contains(const BatchHeaderView& batch) const {
  if (!batch.is_transactional() || batch.is_control()) return false;
  const Offset offset = batch.base_offset();
  const auto next =
      std::ranges::lower_bound(aborted_, std::pair(batch.producer_id(), offset), {}, producer_and_marker);
  return next != aborted_.end() && next->producer_id == batch.producer_id() && next->first_offset <= offset;
}

}  // namespace baton::storage
