#include "broker/http/receipts.h"

#include <utility>

#include "base/text.h"

namespace baton::broker::http_door {

std::optional<Receipt> Receipt::parse(std::string_view text) {
  constexpr std::size_t kLongest = 100;
  const std::vector<std::string_view> parts = split_list(text.substr(0, kLongest), '.');
  if (parts.size() != 5) return std::nullopt;
  const auto number = [&parts](std::size_t index) {
    return std::max<std::int64_t>(parse_integer(parts[index]).value_or(0), 0);
  };
  const Receipt receipt{Uuid::parse(parts[0]).value_or(Uuid()), Uuid::parse(parts[1]).value_or(Uuid()),
                        static_cast<PartitionIndex>(number(2)), number(3),
                        static_cast<std::int32_t>(number(4))};
  return receipt.to_string() == text && receipt.delivery_count > 0 ? std::optional(receipt) : std::nullopt;
}

std::string Receipt::to_string() const {
  return fmt::format("{}.{}.{}.{}.{}", worker.to_string(), topic_id.to_string(), partition, offset,
                     delivery_count);
}

v1::WorkRequest detached_request(const std::string& queue, const Uuid& worker) {
  v1::WorkRequest request;
  request.mutable_join()->set_queue(queue);
  request.mutable_join()->set_worker("http-" + worker.to_string());
  request.mutable_join()->set_detached(true);
  return request;
}

v1::Acknowledgement acknowledgement_of(const Receipt& receipt, const std::string& topic) {
  v1::Acknowledgement acknowledgement;
  acknowledgement.set_topic(topic);
  acknowledgement.set_topic_id(std::string(receipt.topic_id.raw()));
  acknowledgement.set_partition(receipt.partition);
  acknowledgement.set_offset(receipt.offset);
  acknowledgement.set_delivery_count(receipt.delivery_count);
  return acknowledgement;
}

}  // namespace baton::broker::http_door
