#include <baton/baton.h>
#include <unistd.h>

#include <array>
#include <deque>
#include <thread>

#include "base/clock.h"
#include "tools/cli/commands.h"
#include "tools/cli/json_output.h"
#include "tools/cli/stop_signal.h"

namespace baton::cli {
namespace {

constexpr const char* kTopic = "demo-orders";
constexpr const char* kView = "demo-payments";
constexpr const char* kGroup = "demo-billing";
constexpr const char* kQueue = "demo-receipts";
constexpr std::int32_t kPartitions = 12;
constexpr int kDefaultSeconds = 600;

// 100 records a second, of which one member manages 45: with fewer than three, the group falls behind.
constexpr Millis kTick{50};
constexpr int kRecordsEachTick = 5;
constexpr Millis kHandlerTime{22};
constexpr int kTicksEachStep = 80;
constexpr std::array<std::size_t, 8> kMembersByStep{2, 3, 4, 5, 4, 3, 2, 1};

void send_order(Producer& producer, int number) {
  constexpr std::array kKinds{"order.placed", "order.paid", "order.shipped"};
  constexpr std::size_t kCustomers = 97;
  const std::size_t order = number / kKinds.size();
  const char* kind = kKinds.at(number % kKinds.size());
  producer.send({.topic = kTopic,
                 .key = fmt::format("customer-{}", order % kCustomers),
                 .value = fmt::format(R"({{"order": {}, "event": "{}"}})", order, kind),
                 .headers = {{"type", kind}}});
}

// One customer's mailbox is full, so that key waits for its retries while the others go on.
void send_receipt(const Job& job) {
  std::this_thread::sleep_for(kHandlerTime);
  if (job.key() == "customer-13") throw std::runtime_error("the mailbox is full");
}

// The group's members. The oldest leaves first.
class Crew {
 public:
  explicit Crew(const GlobalOptions& global) : global_(global) {}

  void resize(std::size_t size) {
    while (members_.size() < size) hire();
    for (; members_.size() > size; members_.pop_front()) announce(members_.front().name, "leaves");
  }

 private:
  // A consumer on a thread of its own.
  struct Member {
    Member(std::string given, const ConsumerOptions& options)
        : name(std::move(given)), thread(work, options) {}

    static void work(const std::stop_token& stop, const ConsumerOptions& options) try {
      Consumer consumer(options);
      consumer.subscribe({kTopic});
      while (!stop.stop_requested()) std::this_thread::sleep_for(kHandlerTime * consumer.poll(kTick).size());
      consumer.close(kStopGrace);
    } catch (const Error& error) {
      print_warning(error.what());
    }

    std::string name;
    std::jthread thread;
  };

  void hire() {
    auto options = client_options<ConsumerOptions>(global_, {});
    options.client_id = fmt::format("worker-{}", ++hired_);
    options.group = kGroup;
    options.max_poll_records = 1;
    announce(members_.emplace_back(options.client_id, options).name, "joins");
  }

  void announce(const std::string& name, std::string_view event) const {
    print_line(global_.json ? flat_json({{"member", name}, {"event", event}})
                            : fmt::format("{} {}.", name, event));
  }

  const GlobalOptions& global_;
  std::deque<Member> members_;
  int hired_ = 0;
};

}  // namespace

void run_demo(const GlobalOptions& global, const DemoOptions& options) {
  Admin admin = connect(global);
  const NewTopic topic{.name = kTopic,
                       .partitions = kPartitions,
                       .configs = {{"retention.ms", "3600000"}, {"segment.ms", "3600000"}}};
  const ViewDefinition view{.source = kTopic, .match = {"header.type=order.paid"}};
  succeeds([&] { admin.create_topic(topic); }, ErrorCode::kTopicAlreadyExists);
  succeeds([&] { admin.create_view(kView, view); }, ErrorCode::kTopicAlreadyExists);
  const NewQueue queue{kQueue, {kView}, {{"share.order", "key"}, {"share.delivery.count.limit", "3"}}};
  succeeds([&] { admin.create_queue(queue); }, ErrorCode::kTopicAlreadyExists);
  catch_stop_signals();
  print_progress(fmt::format(
      "watch at http://localhost:8092/#/group?id={}, or wherever the console is; Ctrl-C stops", kGroup));

  auto producer = make_client<Producer>(client_options<ProducerOptions>(global, {}));
  Crew crew(global);
  WorkerPoolOptions mailers{client_options<QueueConsumerOptions>(global, {}), 2};
  mailers.consumer.queue = kQueue;
  mailers.consumer.default_api_timeout = kStopGrace;
  const WorkerPool pool(mailers, {kView}, send_receipt);
  const Instant end = steady_now() + std::chrono::seconds(options.seconds.value_or(kDefaultSeconds));
  for (int tick = 0; steady_now() < end && wait_for(STDOUT_FILENO, 0, kTick) == Wait::kTimedOut; ++tick) {
    crew.resize(kMembersByStep.at(tick / kTicksEachStep % kMembersByStep.size()));
    for (int i = 0; i < kRecordsEachTick; ++i) send_order(producer, (tick * kRecordsEachTick) + i);
  }
  crew.resize(0);
  producer.close(kStopGrace);
  print_progress(
      fmt::format("to tidy up: baton group delete {0}; baton queue delete {1}; baton topic delete dlq.{1}; "
                  "baton view delete {2}; baton topic delete {3}",
                  kGroup, kQueue, kView, kTopic));
}

}  // namespace baton::cli
