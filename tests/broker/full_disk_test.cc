#include <sched.h>
#include <sys/mount.h>

#include <filesystem>
#include <fstream>

#include "broker/metadata/await.h"
#include "tests/broker/broker_fixture.h"
#include "tests/support/catch.h"
#include "tests/support/skip.h"

namespace baton::broker {
namespace {

using test::code_of;
using test::ok;

// A small file system that only this thread, and those that it starts, can see.
class SmallDisk {
 public:
  SmallDisk()
      : mounted_(unshare(CLONE_NEWNS) == 0 && mount("", "/", "", MS_REC | MS_PRIVATE, "") == 0 &&
                 mount("small", path().c_str(), "tmpfs", 0, "size=48m") == 0) {}
  ~SmallDisk() { umount2(path().c_str(), MNT_DETACH); }

  bool is_mounted() const { return mounted_; }
  const std::filesystem::path& path() const { return folder_.path(); }

  // Takes the last free bytes, as another program might.
  void fill() const {
    std::ofstream filler(path() / "filler", std::ios::app);
    while (filler << std::string(4096, 'x') << std::flush) {
    }
  }

 private:
  test::TempDir folder_;
  bool mounted_;
};

TEST_CASE("On a full disk a node still reads and restarts and deletes a topic and then writes again") {
  const SmallDisk disk;
  SKIP_UNLESS(disk.is_mounted(), "root");
  BrokerFixture node;
  node.settings.data_dir = disk.path() / "data";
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

  ok(await(node.broker->topics(), &TopicAdmin::delete_topic, "hog", TopicId{}));
  CHECK(ok(node.produce("kept", 0, value)).offset == 1);
  ok(node.create({.name = "later"}));
  ok(node.restart());
  CHECK(code_of(node.broker->catalog().find("hog")) == ErrorCode::kUnknownTopicOrPartition);
  ok(node.broker->catalog().find("later"));
}

}  // namespace
}  // namespace baton::broker
