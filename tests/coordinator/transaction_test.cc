// The end of a producer's epochs, which takes a real producer 32,767 transactions to reach.
#include "coordinator/transactions/transaction.h"

#include "tests/support/catch.h"

namespace baton::coordinator {
namespace {

using test::code_of;
using test::ok;

constexpr ProducerIdentity kWorn{7, EndTransactionRequest::kLastProducerEpoch};
constexpr ProducerIdentity kFresh{8, 0};

struct LastEpoch {
  LastEpoch() { ok(transaction.add({"teller", kWorn, {{{"orders", 0}}}}, 10, step)); }

  Result<ProducerIdentity> end(bool is_commit, ProducerId spare_id) {
    return transaction.end({.producer = kWorn, .is_commit = is_commit, .spare_id = spare_id}, step);
  }

  // As a new coordinator would, from the last record.
  void reload() {
    const StateRecord& last = step.records.back();
    transaction = {"teller", ok(transactions_topic::decode(last.key, last.value)).value.value()};
  }

  Step step{.now = {}, .wall_time = 1};
  Transaction transaction{"teller", {.producer = kWorn, .timeout = Millis(1000)}};
};

TEST_CASE_METHOD(LastEpoch, "A commit in the last epoch gives the producer a new id") {
  CHECK(ok(end(true, kFresh.id)) == kFresh);
  reload();
  CHECK(transaction.marker() == Marker{kWorn.id, 32'767, true, 0});
  CHECK(ok(end(true, 9)) == kFresh);
  transaction.complete();
  CHECK(ok(end(true, 10)) == kFresh);
  CHECK(ok(transaction.add({"teller", kFresh, {{{"orders", 0}}}}, 10, step)) == 1);
}

TEST_CASE_METHOD(LastEpoch, "A producer that times out in its last epoch gets a new id by aborting") {
  transaction.interrupt(step);
  reload();
  CHECK(code_of(end(true, kFresh.id)) == ErrorCode::kInvalidTxnState);
  CHECK(code_of(end(false, kFresh.id)) == ErrorCode::kConcurrentTransactions);
  transaction.complete();
  CHECK(ok(end(false, kFresh.id)) == kFresh);
  CHECK(ok(end(false, 9)) == kFresh);
}

TEST_CASE_METHOD(LastEpoch, "The successor of a producer in its last epoch gets a new id") {
  const InitProducerRequest request{"teller", Millis(1000), {}, kFresh.id};
  CHECK(code_of(transaction.init(request, step)) == ErrorCode::kConcurrentTransactions);
  CHECK(transaction.marker() == Marker{kWorn.id, 32'767, false, 0});
  transaction.complete();
  CHECK(ok(transaction.init(request, step)) == kFresh);
  CHECK(code_of(end(false, 9)) != ErrorCode::kNone);
}

}  // namespace
}  // namespace baton::coordinator
