#include "tests/examples/stage.h"

#include <algorithm>
#include <filesystem>

#include "tests/support/programs.h"

namespace baton::test::examples {

std::string built(std::string_view path) {
  return std::filesystem::path(batond_path()).parent_path().parent_path() / path;
}

void wait_for_lines(const Process& process, std::size_t count) {
  std::size_t scanned = 0;
  std::size_t seen = 0;
  const bool printed = process.wait_for_out([&](std::string_view out) {
    seen += std::ranges::count(out.substr(scanned), '\n');
    scanned = out.size();
    return seen >= count;
  });
  if (!printed) FAIL("only " << seen << " of " << count << " lines came; standard error: " << process.err());
}

Numbers from_to(std::int64_t first, std::int64_t last) {
  Numbers numbers;
  for (std::int64_t number = first; number <= last; ++number) numbers.push_back(number);
  return numbers;
}

std::int64_t Stage::committed(const std::string& group) {
  std::int64_t sum = 0;
  for (const auto& [where, commit] : admin.list_consumer_group_offsets(group)) sum += commit.offset;
  return sum;
}

void Stage::evict_all(const std::string& group) {
  for (const MemberDescription& member : admin.describe_consumer_group(group).members) {
    admin.remove_members_from_consumer_group(group, {{.member_id = member.member_id}});
  }
}

}  // namespace baton::test::examples
