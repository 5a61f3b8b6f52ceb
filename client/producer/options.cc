#include <baton/producer.h>

#include "client/errors.h"
#include "client/properties.h"
#include "proto/compression.h"

namespace baton {
namespace client {
namespace {

// As many batches as a broker remembers of each producer.
constexpr int kMaxInFlight = 5;
constexpr auto kMaxBatchBytes = static_cast<std::int64_t>(kMaxInflatedBytes);
constexpr std::int64_t kMaxBufferBytes = std::int64_t{1} << 40;
constexpr Millis kDefaultTransactionTimeout = std::chrono::seconds(60);

void check_transactional(const ProducerOptions& options) {
  constexpr ErrorCode kInvalid = ErrorCode::kInvalidConfig;
  if (options.transaction_timeout == Millis(0)) raise(kInvalid, "transaction.timeout.ms must not be 0");
  if (!options.transactional_id) return;
  if (options.transactional_id->empty()) raise(kInvalid, "transactional.id must not be empty");
  if (options.acks != Acks::kAll) raise(kInvalid, "transactional.id needs acks=all");
  if (options.enable_idempotence == false) raise(kInvalid, "transactional.id needs enable.idempotence=true");
}

}  // namespace

PropertyTable properties_of(ProducerOptions& options) {
  PropertyTable table = PropertyTable::common(options);
  table.add_choice("acks", options.acks,
                   {{"all", Acks::kAll}, {"-1", Acks::kAll}, {"1", Acks::kLeader}, {"0", Acks::kNone}});
  table.add_choice("enable.idempotence", options.enable_idempotence, {{"true", true}, {"false", false}});
  table.add_choice("compression.type", options.compression,
                   {{"none", Compression::kNone},
                    {"gzip", Compression::kGzip},
                    {"snappy", Compression::kSnappy},
                    {"lz4", Compression::kLz4},
                    {"zstd", Compression::kZstd}});
  table.add("linger.ms", options.linger);
  table.add("batch.size", options.batch_bytes, 0, kMaxBatchBytes);
  table.add("buffer.memory", options.buffer_bytes, 1, kMaxBufferBytes);
  table.add("max.request.size", options.max_request_bytes, 1, kMaxBatchBytes);
  table.add("max.in.flight.requests.per.connection", options.max_in_flight, 1, kMaxInFlight);
  table.add("max.block.ms", options.max_block, Millis(0), Millis::max());
  table.add("delivery.timeout.ms", options.delivery_timeout, Millis(1));
  table.add("metadata.max.age.ms", options.metadata_max_age);
  table.add("transactional.id", options.transactional_id);
  table.add("transaction.timeout.ms", options.transaction_timeout);
  return table;
}

ProducerOptions checked(ProducerOptions options) {
  properties_of(options).check();
  if (options.acks == Acks::kNone && options.enable_idempotence.value_or(false)) {
    raise(ErrorCode::kInvalidConfig, "enable.idempotence=true needs answers, which acks=0 rules out");
  }
  if (options.linger >= options.delivery_timeout) {
    raise(ErrorCode::kInvalidConfig, "linger.ms ({}) must be less than delivery.timeout.ms ({})",
          options.linger.count(), options.delivery_timeout.count());
  }
  check_transactional(options);
  if (!options.transaction_timeout) options.transaction_timeout = kDefaultTransactionTimeout;
  if (!options.enable_idempotence) options.enable_idempotence = options.acks != Acks::kNone;
  return options;
}

}  // namespace client

void ProducerOptions::set(std::string_view name, std::string_view value) {
  client::properties_of(*this).set(name, value);
}

}  // namespace baton
