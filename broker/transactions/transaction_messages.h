#pragma once

#include <vector>

#include "baton/peer/transactions.pb.h"
#include "baton/v1/transactions.pb.h"
#include "broker/transactions/marker_writer.h"

// Transactions to and from Protobuf, for both ends of a call between nodes.
namespace baton::broker {

void encode_producer(const std::string& transactional_id, const coordinator::ProducerIdentity& producer,
                     v1::TransactionalProducer& out);
// An epoch that is out of range gives an identity that no producer has.
coordinator::ProducerIdentity decode_producer(const v1::TransactionalProducer& producer);

void encode_transaction(const coordinator::TransactionDescription& transaction, v1::Transaction& out);
coordinator::TransactionDescription decode_transaction(const v1::Transaction& transaction);

peer::AddPartitionsRequest encode_addition(const coordinator::AddPartitionsRequest& request);
coordinator::AddPartitionsRequest decode_addition(const peer::AddPartitionsRequest& request);

peer::WriteMarkersRequest encode_markers(const std::vector<PlacedMarker>& markers);
std::vector<PlacedMarker> decode_markers(const peer::WriteMarkersRequest& request);

}  // namespace baton::broker
