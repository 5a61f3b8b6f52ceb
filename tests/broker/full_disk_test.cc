#include "broker/metadata/await.h"
#include "tests/broker/broker_fixture.h"
#include "tests/support/catch.h"
#include "tests/support/skip.h"
#include "tests/support/small_disk.h"

namespace baton::broker {
namespace {

using test::code_of;
using test::ok;

TEST_CASE("On a full disk a node still reads and restarts and deletes a topic and then writes again") {
  const test::TempDir folder;
  const test::SmallDisk disk(folder.path());
  SKIP_UNLESS(disk.is_mounted(), "root");
  BrokerFixture node;
  node.settings.data_dir = folder.path() / "data";
  node.settings.store.journal_bytes = 1 << 20;
  ok(node.restart());
  ok(node.create({.name = "hog", .partitions = 1}));
  ok(node.create({.name = "kept", .partitions = 1}));
  ok(node.produce("kept", 0, "before"));

  const std::string value(500'000, 'x');
  Offset stored = 0;
  while (node.produce("hog", 0, value)) ++stored;
  disk.fill();
  CHECK(stored > 10);
  CHECK(code_of(node.produce("hog", 0, value)) == ErrorCode::kKafkaStorageError);

  if (GENERATE(false, true)) {
    ok(node.restart());
    disk.fill();
  }
  FetchReply last = node.fetch({.seek = {{.partition = {.where = {"hog", 0}}, .offset = stored - 1}}});
  CHECK(last.at(0).bounds.high_watermark == stored);
  CHECK(records_in(std::move(last)).size() == 1);

  ok(await(node.api().topics(), &TopicsApi::remove, "hog", TopicId{}));
  CHECK(ok(node.produce("kept", 0, value)).offset == 1);
  ok(node.create({.name = "later"}));
  ok(node.restart());
  CHECK(code_of(node.api().topics().find("hog")) == ErrorCode::kUnknownTopicOrPartition);
  ok(node.api().topics().find("later"));
}

}  // namespace
}  // namespace baton::broker
