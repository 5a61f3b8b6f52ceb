#pragma once

#include "baton/v1/groups.pb.h"
#include "broker/grpc/convert.h"
#include "coordinator/api.h"

// Conversions that the methods about groups share.
namespace baton::broker::grpc_door {

inline coordinator::PartitionCommit decode_commit(const v1::GroupOffset& offset) {
  return {.where = decode_where(offset),
          .topic_id = decode_topic_id(offset.topic_id()),
          .offset = offset.offset(),
          .leader_epoch = decode_leader_epoch(offset),
          .metadata = offset.metadata()};
}

inline void encode_offset(const coordinator::FetchedOffset& fetched, v1::GroupOffset& out) {
  const coordinator::CommittedOffset& committed = fetched.committed;
  encode_where(fetched.where, out);
  out.set_offset(committed.offset);
  if (committed.leader_epoch >= 0) out.set_leader_epoch(committed.leader_epoch);
  out.set_metadata(as_text(committed.metadata));
  if (!committed.topic_id.is_nil()) out.set_topic_id(std::string(committed.topic_id.raw()));
  out.set_commit_time_ms(committed.commit_time);
  out.set_added_later(fetched.added_later);
}

}  // namespace baton::broker::grpc_door
