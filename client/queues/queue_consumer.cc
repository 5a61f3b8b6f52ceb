#include <baton/queue_consumer.h>

#include <utility>

#include "client/errors.h"
#include "client/properties.h"
#include "client/queues/queue_core.h"

namespace baton {

void QueueConsumerOptions::set(std::string_view name, std::string_view value) {
  client::properties_of(*this).set(name, value);
}

QueueConsumer::QueueConsumer(QueueConsumerOptions options, std::vector<std::string> topics)
    : core_(std::make_unique<client::QueueCore>(std::move(options), std::move(topics),
                                                /*renews_locks=*/false)) {}

QueueConsumer::~QueueConsumer() = default;

std::vector<Job> QueueConsumer::poll(std::chrono::milliseconds timeout) {
  return core_->poll(static_cast<std::size_t>(core_->options().max_poll_records),
                     client::deadline_after(timeout));
}

void QueueConsumer::accept(const Job& job) { core_->acknowledge(job, client::JobBoard::Type::kAccept); }

void QueueConsumer::release(const Job& job, std::string_view reason,
                            std::optional<std::chrono::milliseconds> delay) {
  core_->acknowledge(job, client::JobBoard::Type::kRelease, reason, delay);
}

void QueueConsumer::reject(const Job& job, std::string_view reason) {
  core_->acknowledge(job, client::JobBoard::Type::kReject, reason);
}

void QueueConsumer::renew(const Job& job) { core_->acknowledge(job, client::JobBoard::Type::kRenew); }

void QueueConsumer::commit_sync() { client::value_or_raise(core_->commit()); }

void QueueConsumer::wakeup() noexcept { core_->wakeup(); }

void QueueConsumer::close() { client::value_or_raise(core_->close()); }

}  // namespace baton
