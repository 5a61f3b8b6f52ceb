#pragma once

#include <baton/baton.h>

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

namespace baton::test {

// A producer of jobs, and workers that accept, release, reject and abandon them, each on a thread of its own.
class QueueLoad {
 public:
  // `order` is the queue's share.order. The checks expect key order in any case.
  explicit QueueLoad(std::vector<std::string> brokers, const std::string& order = "key");

  // Of the jobs whose acceptance has been confirmed.
  std::size_t accepted_count() const;
  // Stops producing, waits for the queue to finish, and returns a line for each of these:
  //
  //   repeated job   a job was still held after its acceptance had been confirmed
  //   out of order   a job was handed out before an earlier one of its key was finished
  //   lost job       no worker has accepted a job, and it has no dead letter
  //   client error   a call failed for good
  std::vector<std::string> conclude();

 private:
  void produce(const std::stop_token& stop);
  void work(const std::stop_token& stop);
  void handle(QueueConsumer& worker, const Job& job);
  std::set<std::int64_t> dead_letters();

  const std::vector<std::string> brokers_;
  Admin admin_;

  // A job's value is its number, which also decides its key and its fate.
  mutable std::mutex mutex_;
  std::int64_t produced_ = 0;
  std::set<std::int64_t> claimed_finished_;  // A worker has sent an acceptance or a rejection.
  std::set<std::int64_t> accepted_;
  std::map<std::string, std::int64_t> latest_of_key_;  // That has been handed out.
  std::vector<std::string> violations_;

  std::jthread producer_;
  std::vector<std::jthread> workers_;
};

}  // namespace baton::test
