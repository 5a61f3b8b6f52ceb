// Sends the mails of a topic from a queue. A mail has its address as the key. With share.order=key, those to
// one address go out in order, and one that is put off holds up no other address.

#include <baton/worker_pool.h>

#include <chrono>
#include <string>

#include "example.h"

namespace {

void send_mail(const baton::Job& mail) {
  if (mail.key().find('@') == std::string::npos) throw baton::Reject("the address has no @");
  // Any exception leads to a retry. This one also says when.
  if (mail.key().ends_with("@busy.example") && mail.delivery_count() == 1)
    throw baton::RetryAfter(std::chrono::milliseconds(200), "the mail server is busy");
  example::print(example::describe(mail));
}

}  // namespace

int main(int argc, char** argv) try {
  const auto [broker, queue, topic] = example::arguments(argc, argv, "BROKER", "QUEUE", "TOPIC");
  baton::WorkerPool pool({.consumer = {.brokers = {broker}, .queue = queue}, .workers = 8}, {topic},
                         send_mail);
  const example::StopOnSignal stopper(pool);
  pool.wait();
} catch (const std::exception& error) {
  return example::report(error);
}
