#pragma once

#include <cstddef>
#include <optional>
#include <set>

#include "broker/access/rights.h"
#include "broker/partitions/partition_table.h"
#include "coordinator/transactions/api.h"

namespace baton::broker {

// What a produce request needs of its transaction's coordinator. A batch that begins the transaction in its
// partition is stored only once the coordinator has that partition, or nobody would ever end it there.
class TransactionalWrite {
 public:
  // The request's batches from `first_plain` on were made of plain records.
  TransactionalWrite(const ProduceRequest& request, std::size_t first_plain)
      : request_(request), first_plain_(first_plain) {}

  // Nothing if no batch needs the coordinator. Otherwise, pass its answer to note_answer() before any append.
  std::optional<coordinator::AddPartitionsRequest> question(const PartitionTable& partitions,
                                                            const Rights& rights);
  void note_answer(Result<TransactionNumber> answer);

  // The stamp that one of the batches of plain records lacks, if it is to be transactional.
  std::optional<ProducerStamp> missing_stamp(std::size_t index) const;
  // For a transactional batch. Gives what AppendRules::verified is to be.
  Result<TransactionNumber> admit(std::size_t index, const Rights& rights) const;

 private:
  // Nothing unless the batch is transactional.
  std::optional<coordinator::ProducerIdentity> producer_of(std::size_t index) const;
  Status check_rights(const Rights& rights) const;

  const ProduceRequest& request_;
  const std::size_t first_plain_;
  std::set<std::size_t> asked_;  // The batches that the answer is about.
  std::set<std::size_t> unled_;  // Those whose partitions this node did not lead when it asked.
  Result<TransactionNumber> answer_ = kNoTransaction;
};

}  // namespace baton::broker
