#include <baton/worker_pool.h>

#include <mutex>
#include <system_error>

#include "tools/cli/commands.h"
#include "tools/cli/job_process.h"
#include "tools/cli/stop_signal.h"

namespace baton::cli {

void work_on_queue(const GlobalOptions& global, const QueueOptions& options) {
  if (options.command.empty()) fail_usage("say which command to run, after --");
  const JobCommand command(options.command);
  WorkerPoolOptions settings{client_options<QueueConsumerOptions>(global, options.properties),
                             options.workers.value_or(1)};
  settings.consumer.queue = options.name;
  catch_stop_signals();
  require_broker(same_cluster_as(settings.consumer));

  std::once_flag has_failed;
  std::string failure;
  const auto run = [&](const Job& job) {
    Status outcome;
    try {
      outcome = command.run(job);
    } catch (const std::system_error& error) {
      // Going on would use up the deliveries of every job.
      std::call_once(has_failed, [&] { failure = error.what(); });
      request_stop();
      throw;
    }
    if (outcome) return;
    print_warning(fmt::format("{}@{} has failed on delivery {}: {}", to_string(job.topic_partition()),
                              job.offset(), job.delivery_count(), outcome.error().message));
    fail_command("{}", outcome.error().message);
  };
  WorkerPool pool(settings, options.topics, run);
  const StopWatcher stopper([&pool] { pool.stop(); });
  pool.wait();
  if (!failure.empty()) fail_command("{}", failure);
}

}  // namespace baton::cli
