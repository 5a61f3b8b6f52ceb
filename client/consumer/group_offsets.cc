#include "client/consumer/group_offsets.h"

#include <utility>

#include "base/text.h"
#include "client/errors.h"
#include "client/net/rpc.h"

namespace baton::client {
namespace {

Result<std::vector<StoredOffset>> read_commits(const Result<v1::FetchOffsetsResponse>& response,
                                               std::size_t expected) {
  BATON_TRY(outcome_of(response));
  BATON_TRY(check_answer_count(response->offsets_size(), expected));
  std::vector<StoredOffset> offsets;
  for (const v1::GroupOffset& stored : response->offsets()) offsets.push_back(read_stored(stored));
  return offsets;
}

}  // namespace

void check_offsets(const Offsets& offsets) {
  for (const auto& [where, value] : offsets) {
    value_or_raise(check_topic_name(where.topic));
    if (value.offset < 0) {
      raise(ErrorCode::kInvalidArgument, "cannot commit the negative offset {} for {}", value.offset,
            to_string(where));
    }
    if (!is_utf8(value.metadata)) {
      raise(ErrorCode::kInvalidArgument, "the metadata to commit for {} is not UTF-8", to_string(where));
    }
  }
}

StoredOffset read_stored(const v1::GroupOffset& stored) {
  return {.value = {.offset = stored.offset(),
                    .metadata = stored.metadata(),
                    .leader_epoch = stored.has_leader_epoch() ? stored.leader_epoch() : kNoEpoch},
          .topic_id = TopicId::from_bytes(stored.topic_id()).value_or(TopicId{}),
          .added_later = stored.added_later()};
}

void write_commit(const Commit::Entry& entry, v1::GroupOffset& offset) {
  set_partition(offset, entry.where);
  offset.set_offset(entry.value.offset);
  offset.set_metadata(entry.value.metadata);
  if (entry.value.leader_epoch != kNoEpoch) offset.set_leader_epoch(entry.value.leader_epoch);
  if (!entry.topic_id.is_nil()) offset.set_topic_id(std::string(entry.topic_id.raw()));
}

Pending fetch_commits(Cluster& cluster, const std::string& group,
                      const std::vector<TopicPartition>& partitions, Purpose purpose, Instant deadline,
                      Callback<std::vector<StoredOffset>> done) {
  v1::FetchOffsetsRequest request;
  request.set_group(group);
  request.set_consuming(purpose == Purpose::kConsume);
  for (const TopicPartition& where : partitions) set_partition(*request.add_partitions(), where);
  return cluster.call_coordinator(
      rpc::kFetchOffsets, std::move(request), deadline,
      [count = partitions.size(), done = std::move(done)](Result<v1::FetchOffsetsResponse> response) {
        done(read_commits(response, count));
      });
}

}  // namespace baton::client
