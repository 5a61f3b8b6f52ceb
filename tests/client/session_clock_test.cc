#include "client/consumer/session_clock.h"

#include "tests/support/catch.h"

namespace baton::test {
namespace {

TEST_CASE("a session runs from the last request that the coordinator is known to have received") {
  const auto at = [](int seconds) { return Instant(std::chrono::seconds(seconds)); };
  client::SessionClock session;
  session.open_stream();
  const std::int64_t attachment = session.send(at(10));
  const std::int64_t heartbeat = session.send(at(11));

  session.receive(0);
  CHECK(session.renewed_at() == at(10));
  session.receive(heartbeat);
  session.receive(attachment);
  session.receive(0);
  CHECK(session.renewed_at() == at(11));

  session.open_stream();
  session.send(at(20));
  session.send(at(21));
  session.receive(0);
  CHECK(session.renewed_at() == at(20));
}

}  // namespace
}  // namespace baton::test
