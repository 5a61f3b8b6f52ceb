// Sync rounds that are large enough for several threads to share, as they do on more than one core.
#include <atomic>
#include <functional>
#include <mutex>

#include "storage/files/file_io.h"
#include "storage/files/frame_file.h"
#include "tests/storage/test_store.h"
#include "tests/support/eventually.h"
#include "tests/support/temp_dir.h"

namespace baton::storage::test {
namespace {

// Lets several threads use a SimulatedDisk.
class SharedDisk final : public FileSystem {
 public:
  Result<std::shared_ptr<File>> open(const std::string& path) override {
    return share(locked([&] { return disk_.open(path); }));
  }
  Result<std::shared_ptr<File>> create(const std::string& path) override {
    return share(locked([&] { return disk_.create(path); }));
  }
  Status rename(const std::string& from, const std::string& to) override {
    return locked([&] { return disk_.rename(from, to); });
  }
  Status remove(const std::string& path) override {
    return locked([&] { return disk_.remove(path); });
  }
  Status create_folder(const std::string& path) override {
    return locked([&] { return disk_.create_folder(path); });
  }
  Status remove_folder_if_empty(const std::string& path) override {
    return locked([&] { return disk_.remove_folder_if_empty(path); });
  }
  Result<std::vector<std::string>> list(const std::string& path) override {
    return locked([&] { return disk_.list(path); });
  }
  Status sync_folder(const std::string& path) override {
    return locked([&] { return disk_.sync_folder(path); });
  }
  // These two are not locked: the tests sync too few files to need the volume.
  Result<std::unique_ptr<Volume>> open_volume(const std::string& folder) override {
    return disk_.open_volume(folder);
  }
  Result<std::unique_ptr<FileLock>> try_lock(const std::string& path) override {
    return disk_.try_lock(path);
  }

  void fail_next_sync_of(const std::string& path) {
    locked([&] { disk_.fail_next_sync_of = path; });
  }
  std::unique_ptr<SimulatedDisk> after_power_cut() {
    return locked([&] { return disk_.after_power_cut(); });
  }

 private:
  class SharedFile final : public File {
   public:
    SharedFile(SharedDisk& disk, std::shared_ptr<File> file) : disk_(disk), file_(std::move(file)) {}
    ~SharedFile() override {
      disk_.locked([&] { file_.reset(); });
    }

    Result<std::size_t> read(std::uint64_t position, std::span<char> out) override {
      return disk_.locked([&] { return file_->read(position, out); });
    }
    Result<std::uint64_t> size() override {
      return disk_.locked([&] { return file_->size(); });
    }
    Status write(std::uint64_t position, std::span<const std::string_view> parts) override {
      return disk_.locked([&] { return file_->write(position, parts); });
    }
    Status truncate(std::uint64_t size) override {
      return disk_.locked([&] { return file_->truncate(size); });
    }
    Status sync() override {
      return disk_.locked([&] { return file_->sync(); });
    }
    bool is_cached(std::uint64_t /*position*/, std::uint64_t /*size*/) override { return true; }
    void start_sync() override {}
    void drop_cache(std::uint64_t /*position*/, std::uint64_t /*size*/) override {}
    int descriptor() const override { return -1; }

   private:
    SharedDisk& disk_;
    std::shared_ptr<File> file_;
  };

  template <typename Action>
  std::invoke_result_t<Action> locked(Action action) {
    const std::scoped_lock lock(mutex_);
    return action();
  }

  Result<std::shared_ptr<File>> share(Result<std::shared_ptr<File>> file) {
    if (!file || !*file) return file;
    return std::make_shared<SharedFile>(*this, std::move(*file));
  }

  std::mutex mutex_;
  SimulatedDisk disk_;
};

// A store with its threads, and logs whose appends all come in one round.
class OneRound {
 public:
  explicit OneRound(int log_count)
      : store_(ok(LogStore::open(disk, "/data",
                                 {.checkpoint_interval = std::chrono::hours(1),
                                  .scrub_interval = Millis::zero(),
                                  .max_journaled_bytes = 1000}))) {
    for (int partition = 0; partition < log_count; ++partition)
      logs.push_back(store_->open_log(log_id("orders", partition), std::make_shared<LogConfig>()));
  }

  // Appends a batch to each log while the sync thread is kept in an earlier round, and awaits their sync.
  void run(const std::function<TestRecords(int partition)>& records_of) {
    std::mutex gate;
    std::unique_lock closed(gate);
    std::atomic<bool> is_held = false;
    const auto blocker = store_->open_log(log_id("blocker"), std::make_shared<LogConfig>());
    blocker->set_listener([&] {
      is_held = true;
      const std::scoped_lock passed(gate);
    });
    ok(blocker->append(batch_of({{.key = "k"}}), 0));
    REQUIRE(baton::test::eventually([&] { return is_held.load(); }));
    for (int partition = 0; const auto& log : logs) ok(log->append(batch_of(records_of(partition++)), 0));
    closed.unlock();
    store_->sync();
    blocker->set_listener(nullptr);
  }

  SharedDisk disk;
  std::vector<std::shared_ptr<PartitionLog>> logs;

 private:
  std::unique_ptr<LogStore> store_;
};

TestRecords own_record(int partition, std::size_t value_bytes) {
  return {{.key = std::to_string(partition), .value = std::string(value_bytes, 'v'), .offset = 0}};
}

// Each fifth log bypasses the journal.
TestRecords mixed_record(int partition) { return own_record(partition, partition % 5 == 0 ? 2000 : 10); }

TEST_CASE("What a shared sync round announces survives a power cut at that moment") {
  constexpr int kLogs = 200;
  struct Announced {
    Offset durable = kNoOffset;
    std::unique_ptr<SimulatedDisk> disk;
  };
  std::vector<Announced> announced(kLogs);
  OneRound round(kLogs);
  for (std::size_t i = 0; i < announced.size(); ++i) {
    round.logs[i]->set_listener([&, i] {
      announced[i].durable = round.logs[i]->durable_offset();
      if (i % 33 == 0) announced[i].disk = round.disk.after_power_cut();
    });
  }
  round.run(mixed_record);

  TestStore at_the_end;
  at_the_end.disk = round.disk.after_power_cut();
  for (int partition = 0; partition < kLogs; ++partition) {
    CAPTURE(partition);
    auto& [durable, disk] = announced.at(static_cast<std::size_t>(partition));
    REQUIRE(durable == 1);
    REQUIRE(read_all(at_the_end.log(log_id("orders", partition))) == mixed_record(partition));
    if (!disk) continue;
    TestStore at_once;
    at_once.disk = std::move(disk);
    REQUIRE(read_all(at_once.log(log_id("orders", partition))) == mixed_record(partition));
  }
}

TEST_CASE("A failed sync in a shared round concerns only its own log") {
  constexpr int kLogs = 40;
  const int failing = GENERATE(0, kLogs - 1);
  // As first announced, since the failed log soon recovers.
  std::vector<std::optional<bool>> is_online(kLogs);
  OneRound round(kLogs);
  for (std::size_t i = 0; i < is_online.size(); ++i) {
    round.logs[i]->set_listener([&, i] {
      if (!is_online[i]) is_online[i] = round.logs[i]->status().has_value();
    });
  }
  round.disk.fail_next_sync_of(TestStore::folder(log_id("orders", failing)) + "/");
  round.run([](int partition) { return own_record(partition, 2000); });

  for (int partition = 0; partition < kLogs; ++partition) {
    CAPTURE(failing, partition);
    const auto index = static_cast<std::size_t>(partition);
    CHECK(is_online.at(index) == (partition != failing));
    CHECK(round.logs.at(index)->durable_offset() == (partition == failing ? 0 : 1));
  }
}

TEST_CASE("A frame of many parts reads back as one payload from a real file") {
  const baton::test::TempDir dir;
  const std::string path = dir.path() / "frames";
  const std::string payload = "abcdefghijklmnopqrstuvwxyz";
  std::vector<std::string_view> parts;
  for (const char& letter : payload) parts.emplace_back(&letter, 1);
  parts.insert(parts.begin() + 7, "");
  ok(ok(FrameWriter::begin(ok(local_file_system().create(path)))).append(parts, /*headroom_bytes=*/0));

  const std::string stored = ok(read_file(local_file_system(), path)).value();
  CHECK(parse_frames(stored).payloads == std::vector<std::string_view>{payload});
}

}  // namespace
}  // namespace baton::storage::test
