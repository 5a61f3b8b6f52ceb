#include "storage/transactions/aborted_pages.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/server/log.h"
#include "proto/crc32c.h"
#include "storage/files/file_io.h"
#include "storage/log/shared_log.h"
#include "storage/transactions/reindexing.h"

namespace baton::storage {
namespace {

using Page = AbortedIndex::Page;

constexpr std::string_view kPageSuffix = ".aborted";
constexpr std::int8_t kPageVersion = 1;
constexpr std::size_t kMaxCachedPages = 64;

std::string file_name_of(const Page& page) {
  return fmt::format("{:020}{}", std::int64_t{page.last_marker}, kPageSuffix);
}

}  // namespace

Result<AbortedPages::Contents> AbortedPages::load(const Page& page, bool may_block) {
  std::unique_lock lock(mutex_);
  if (const auto cached = cache_.find(page.last_marker); cached != cache_.end()) return cached->second;
  lock.unlock();
  if (!may_block) return nullptr;

  std::optional<std::vector<AbortedTransaction>> contents = read(page);
  if (!contents) {
    log::warn("{}/{} is missing or damaged, and is made again", log_.home.folder(), file_name_of(page));
    BATON_ASSIGN(contents, scan_for_aborted(log_, {page.first_offset, page.last_marker + 1}));
    // The scan also meets the ends of transactions that an earlier page has.
    std::erase_if(*contents,
                  [&](const AbortedTransaction& each) { return each.marker_offset < page.first_marker; });
    lock.lock();
    unwritten_.push_back(page);
    lock.unlock();
  }
  lock.lock();
  if (cache_.size() == kMaxCachedPages) cache_.erase(cache_.begin());
  return cache_[page.last_marker] =
             std::make_shared<const std::vector<AbortedTransaction>>(std::move(*contents));
}

Status AbortedPages::tidy() {
  std::unique_lock lock(mutex_);
  const auto cached = std::exchange(cache_, {});
  const std::vector<Page> unwritten = std::exchange(unwritten_, {});
  lock.unlock();
  for (const Page& page : unwritten) {
    if (cached.contains(page.last_marker)) BATON_TRY(write(page, *cached.at(page.last_marker)));
  }
  while (true) {
    auto core = log_.lock();
    BATON_TRY(core->status());
    const TransactionIndex& index = core->state.transactions;
    const std::vector<AbortedTransaction> contents =
        index.aborted.next_page(log_.home.store->options.aborted_page_size,
                                std::min(core->state.committed_offset, index.first_doubtful_offset()));
    if (contents.empty()) {
      const std::vector<Page> pages = index.aborted.pages();
      core.unlock();
      if (pages != tidied_) BATON_TRY(remove_files_but(pages));
      tidied_ = pages;
      return {};
    }
    core.unlock();

    const Page page{std::ranges::min(contents, {}, &AbortedTransaction::first_offset).first_offset,
                    contents.front().marker_offset, contents.back().marker_offset};
    BATON_TRY(write(page, contents));
    core.lock();
    core->state.transactions.aborted.add_page(page);
    core->request_checkpoint();
  }
}

void AbortedPages::forget_cached() {
  const std::scoped_lock lock(mutex_);
  cache_.clear();
}

Status AbortedPages::write(const Page& page, const std::vector<AbortedTransaction>& contents) const {
  std::string bytes(sizeof(std::uint32_t), '\0');
  ByteWriter out(bytes);
  out.int8(kPageVersion);
  for (const AbortedTransaction& each : contents) {
    out.int64(each.producer_id);
    out.int64(each.first_offset);
    out.int64(each.marker_offset);
  }
  store_big_endian(bytes.data(), crc32c(std::string_view(bytes).substr(sizeof(std::uint32_t))));
  return replace_file(log_.home.store->files, log_.home.folder(), file_name_of(page), bytes);
}

std::optional<std::vector<AbortedTransaction>> AbortedPages::read(const Page& page) const {
  const std::string path = fmt::format("{}/{}", log_.home.folder(), file_name_of(page));
  const std::string bytes = read_file(log_.home.store->files, path).value_or(std::nullopt).value_or("");
  ByteReader in(bytes);
  const std::uint32_t checksum = in.uint32();
  if (checksum != crc32c(in.rest()) || in.int8() != kPageVersion) return std::nullopt;
  std::vector<AbortedTransaction> contents;
  while (in.remaining() > 0) contents.push_back({in.int64(), in.int64(), in.int64()});
  return contents;
}

Status AbortedPages::remove_files_but(const std::vector<Page>& pages) const {
  std::set<std::string> needed;
  for (const Page& page : pages) needed.insert(file_name_of(page));
  FileSystem& files = log_.home.store->files;
  BATON_ASSIGN(const auto names, files.list(log_.home.folder()));
  for (const std::string& name : names) {
    if (name.contains(kPageSuffix) && !needed.contains(name))
      BATON_TRY(files.remove(fmt::format("{}/{}", log_.home.folder(), name)));
  }
  return {};
}

Result<std::optional<std::vector<AbortedTransaction>>> find_aborted(SharedLog& log, OffsetSpan range,
                                                                    bool may_block) {
  AbortedIndex::Search search = log.lock()->state.transactions.aborted.search(range);
  for (const Page& page : search.pages) {
    BATON_ASSIGN(const AbortedPages::Contents contents, log.aborted_pages.load(page, may_block));
    if (!contents) return std::nullopt;
    search.add_matches(*contents);
  }
  return std::move(search.found);
}

}  // namespace baton::storage
