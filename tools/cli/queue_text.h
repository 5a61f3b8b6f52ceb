#pragma once

#include <baton/queue.h>

#include <string>
#include <vector>

// What `baton queue` prints for people, as printable lines that end in a newline.
namespace baton::cli {

std::string to_text(const std::vector<QueueListing>& queues, TimestampMs now);
std::string to_text(const QueueDescription& queue, TimestampMs now);

}  // namespace baton::cli
