// Admin's calls that any node answers for all the partitions of a topic.
#include <baton/admin.h>

#include "baton/v1/search.pb.h"
#include "client/admin/blocking_cluster.h"
#include "client/net/rpc.h"

namespace baton {
namespace client {
namespace {

BATON_METHOD(Search, SearchRecords);
BATON_METHOD(Topics, MeasureTopics);

void encode_bound(const SearchBound& bound, v1::SearchBound& out) {
  if (bound.offset) out.set_offset(*bound.offset);
  if (bound.timestamp) out.set_timestamp_ms(*bound.timestamp);
  out.mutable_offsets()->insert(bound.offsets.begin(), bound.offsets.end());
}

v1::SearchRecordsRequest encode_search(const RecordSearch& search) {
  v1::SearchRecordsRequest request;
  request.set_topic(checked_topic(search.topic));
  request.mutable_partitions()->Assign(search.partitions.begin(), search.partitions.end());
  if (search.key) request.set_key(*search.key);
  for (const SearchHeader& header : search.headers) {
    auto& condition = *request.add_headers();
    condition.set_name(header.name);
    if (header.value) condition.set_value(*header.value);
  }
  request.set_contains(search.contains);
  encode_bound(search.from, *request.mutable_from());
  encode_bound(search.to, *request.mutable_to());
  request.set_newest_first(search.newest_first);
  request.set_limit(search.limit);
  request.set_max_value_bytes(search.max_value_bytes);
  request.set_isolation(rpc::to_api(search.isolation));
  return request;
}

FoundRecord take_found(v1::FoundRecord& told) {
  FoundRecord record{told.partition(), told.offset(), told.timestamp_ms(),
                     told.has_append_time() ? TimestampType::kLogAppendTime : TimestampType::kCreateTime};
  if (told.has_key()) record.key = std::move(*told.mutable_key());
  if (told.has_value()) record.value = std::move(*told.mutable_value());
  for (const auto& header : told.headers())
    record.headers.push_back(
        {header.name(), header.has_value() ? std::optional(header.value()) : std::nullopt});
  return record;
}

}  // namespace
}  // namespace client

SearchPage Admin::search(const RecordSearch& search, const std::optional<std::string>& cursor) {
  v1::SearchRecordsRequest request = client::encode_search(search);
  if (cursor && !request.mutable_cursor()->ParseFromString(*cursor))
    client::raise(ErrorCode::kInvalidArgument, "the cursor is not that of a search");
  auto response = cluster().call_any(client::kSearchRecords, std::move(request));

  SearchPage page{.searched_offsets = response.searched_offsets(),
                  .total_offsets = response.total_offsets(),
                  .notes = {response.notes().begin(), response.notes().end()}};
  for (v1::FoundRecord& record : *response.mutable_records())
    page.records.push_back(client::take_found(record));
  if (response.has_cursor()) page.cursor = response.cursor().SerializeAsString();
  return page;
}

std::map<PartitionIndex, std::int64_t> Admin::partition_sizes(const std::string& topic) {
  v1::MeasureTopicsRequest request;
  request.set_name(client::checked_topic(topic));
  auto response = cluster().call_any(client::kMeasureTopics, std::move(request));
  const auto& sizes = (*response.mutable_topics())[topic].partition_bytes();
  return {sizes.begin(), sizes.end()};
}

}  // namespace baton
