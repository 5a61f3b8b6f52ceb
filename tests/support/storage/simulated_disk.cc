#include "tests/support/storage/simulated_disk.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"

namespace baton::storage::test {

struct SimulatedDisk::Node {
  using Entries = std::map<std::string, std::shared_ptr<Node>>;

  // Creating, removing or renaming: each happens whole or not at all.
  struct FolderChange {
    std::string removed_name;
    std::string added_name;
    std::shared_ptr<Node> added;

    void apply_to(Entries& target) const {
      target.erase(removed_name);
      if (added) target[added_name] = added;
    }
  };

  void change(FolderChange what) {
    what.apply_to(entries);
    unsynced_changes.push_back(std::move(what));
  }

  void sync() {
    synced_bytes = on_disk_once_synced();
    unsynced_sectors.clear();
    synced_entries = entries;
    unsynced_changes.clear();
  }

  std::string on_disk_once_synced() const {
    std::string result = bytes;
    for (const std::size_t position : lost_positions) {
      if (position < result.size()) result[position] = '\0';
    }
    return result;
  }

  std::string bytes;
  std::string synced_bytes;
  // In the cache, where they count as written, and not on the disk.
  std::set<std::size_t> lost_positions;
  std::uint64_t writeback_failures = 0;
  std::set<std::size_t> unsynced_sectors;

  Entries entries;
  Entries synced_entries;
  std::vector<FolderChange> unsynced_changes;
};

namespace {

using Node = SimulatedDisk::Node;

// Far smaller than a real one, so that small batches tear too.
constexpr std::size_t kSectorBytes = 32;

std::string parent_of(const std::string& path) { return path.substr(0, path.rfind('/')); }
std::string name_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }

std::unexpected<Failure> missing(const std::string& path) {
  return fail(ErrorCode::kKafkaStorageError, "{} does not exist", path);
}

// Decides what survives of one file or folder: nothing, everything, or some of it.
class Luck {
 public:
  explicit Luck(std::mt19937* random)
      : random_(random), percent_(random ? kOdds[(*random)() % kOdds.size()] : 0) {}
  bool survives() { return percent_ > 0 && (*random_)() % 100 < percent_; }
  std::size_t between(std::size_t a, std::size_t b) {
    return std::min(a, b) + ((*random_)() % (std::max(a, b) - std::min(a, b) + 1));
  }

 private:
  static constexpr std::array<unsigned, 4> kOdds{0, 50, 90, 100};
  std::mt19937* random_;
  unsigned percent_;
};

std::shared_ptr<Node> survivor_of(const Node& node, std::mt19937* random) {
  Luck luck(random);
  auto copy = std::make_shared<Node>();
  copy->bytes = node.synced_bytes;
  if (luck.survives()) {
    const std::size_t size = node.bytes.size();
    copy->bytes.resize(luck.survives() ? size : luck.between(size, node.synced_bytes.size()));
  }
  for (const std::size_t sector : node.unsynced_sectors) {
    const std::size_t start = sector * kSectorBytes;
    const std::size_t end = std::min({start + kSectorBytes, node.bytes.size(), copy->bytes.size()});
    if (start < end && luck.survives())
      copy->bytes.replace(start, end - start, node.bytes, start, end - start);
  }

  copy->entries = node.synced_entries;
  for (const Node::FolderChange& change : node.unsynced_changes) {
    if (luck.survives()) change.apply_to(copy->entries);
  }
  for (auto& [name, child] : copy->entries) child = survivor_of(*child, random);
  copy->sync();
  return copy;
}

void visit_all(Node& node, const std::function<void(Node&)>& visit) {
  visit(node);
  for (const auto& [name, child] : node.entries) visit_all(*child, visit);
}

}  // namespace

class SimulatedDisk::OpenFile final : public File {
 public:
  OpenFile(SimulatedDisk& disk, std::string path, std::shared_ptr<Node> node)
      : disk_(disk),
        path_(std::move(path)),
        node_(std::move(node)),
        failures_heard_(node_->writeback_failures) {
    ++disk_.open_files;
  }
  ~OpenFile() override { --disk_.open_files; }

  Result<std::size_t> read(std::uint64_t position, std::span<char> out) override {
    if (const auto hook = std::exchange(disk_.before_next_read, nullptr)) hook();
    ++disk_.calls;
    const std::size_t count =
        node_->bytes.copy(out.data(), out.size(), std::min(position, node_->bytes.size()));
    disk_.bytes_read += count;
    return count;
  }

  bool is_cached(std::uint64_t /*position*/, std::uint64_t /*size*/) override {
    return disk_.pages_are_cached;
  }
  Result<std::uint64_t> size() override { return node_->bytes.size(); }

  Status write(std::uint64_t position, std::span<const std::string_view> parts) override {
    disk_.begin_change();
    std::string data;
    for (const std::string_view part : parts) data += part;
    const std::uint64_t wanted_end = position + data.size();
    const std::uint64_t end = std::max(position, std::min(wanted_end, largest_size()));
    if (end > position) {
      node_->bytes.resize(std::max(end, node_->bytes.size()));
      node_->bytes.replace(position, end - position, data, 0, end - position);
      std::erase_if(node_->lost_positions, [&](std::size_t lost) { return lost >= position && lost < end; });
      // Zeros written over nothing look the same whether they survive or not.
      if (position < node_->synced_bytes.size() || data != std::string(data.size(), '\0'))
        mark(position, end);
    }
    if (end == wanted_end) return {};
    return fail(ErrorCode::kKafkaStorageError, "cannot write {}: No space left on device", path_);
  }

  Status truncate(std::uint64_t size) override {
    disk_.begin_change();
    node_->bytes.resize(size);
    return {};
  }

  void start_sync() override {}

  Status sync() override {
    disk_.begin_change();
    ++disk_.syncs;
    if (std::exchange(failures_heard_, node_->writeback_failures) != node_->writeback_failures) {
      drop_cache(0, 0);
      return fail(ErrorCode::kKafkaStorageError, "cannot sync {}: Input/output error", path_);
    }
    if (!disk_.fail_next_sync_of || !path_.contains(*disk_.fail_next_sync_of)) {
      node_->sync();
      return {};
    }
    disk_.fail_next_sync_of.reset();
    if (disk_.failed_sync_keeps_bytes) node_->sync();
    const std::size_t size = node_->bytes.size();
    node_->bytes = node_->synced_bytes;
    node_->bytes.resize(size);
    node_->unsynced_sectors.clear();
    return fail(ErrorCode::kKafkaStorageError, "cannot sync {}: Input/output error", path_);
  }

  void drop_cache(std::uint64_t /*position*/, std::uint64_t /*size*/) override {
    node_->bytes = node_->on_disk_once_synced();
    node_->lost_positions.clear();
  }

  int descriptor() const override { return -1; }

 private:
  std::uint64_t largest_size() const {
    if (!disk_.capacity_bytes) return UINT64_MAX;
    if (disk_.copies_on_write && disk_.used_bytes() >= *disk_.capacity_bytes) return 0;
    return node_->bytes.size() + *disk_.capacity_bytes - std::min(*disk_.capacity_bytes, disk_.used_bytes());
  }

  void mark(std::uint64_t from, std::uint64_t to) {
    disk_.bytes_written += to - from;
    for (std::size_t sector = from / kSectorBytes; sector * kSectorBytes < to; ++sector) {
      node_->unsynced_sectors.insert(sector);
    }
  }

  SimulatedDisk& disk_;
  std::string path_;
  std::shared_ptr<Node> node_;
  std::uint64_t failures_heard_;
};

class SimulatedDisk::OpenVolume final : public Volume {
 public:
  explicit OpenVolume(SimulatedDisk& disk) : disk_(disk), failures_heard_(disk.writeback_failures_) {}

  Status sync() override {
    disk_.begin_change();
    ++disk_.syncs;
    visit_all(*disk_.root_, &Node::sync);
    if (std::exchange(failures_heard_, disk_.writeback_failures_) == disk_.writeback_failures_) return {};
    return fail(ErrorCode::kKafkaStorageError, "cannot sync the volume: Input/output error");
  }

 private:
  SimulatedDisk& disk_;
  std::uint64_t failures_heard_;
};

SimulatedDisk::SimulatedDisk() : root_(std::make_shared<Node>()) {}

std::shared_ptr<Node> SimulatedDisk::find(const std::string& path) const {
  if (name_of(path) == "..") return find(parent_of(parent_of(path)));
  std::shared_ptr<Node> node = root_;
  for (const std::string_view name : split_list(path, '/')) {
    const auto child = node->entries.find(std::string(name));
    if (child == node->entries.end()) return nullptr;
    node = child->second;
  }
  return node;
}

void SimulatedDisk::begin_change() {
  ++calls;
  if (before_change) before_change();
}

Result<std::shared_ptr<File>> SimulatedDisk::open(const std::string& path) {
  ++calls;
  const auto node = find(path);
  return node ? std::make_shared<OpenFile>(*this, path, node) : nullptr;
}

Result<std::shared_ptr<File>> SimulatedDisk::create(const std::string& path) {
  if (!find(parent_of(path))) return missing(parent_of(path));
  BATON_TRY(create_folder(path));
  return open(path);
}

Status SimulatedDisk::rename(const std::string& from, const std::string& to) {
  begin_change();
  BATON_CHECK(parent_of(from) == parent_of(to));
  const auto node = find(from);
  if (!node) return missing(from);
  find(parent_of(from))->change({.removed_name = name_of(from), .added_name = name_of(to), .added = node});
  return {};
}

Status SimulatedDisk::remove(const std::string& path) {
  if (!find(path)) return {};
  BATON_ASSIGN(const auto names, list(path));
  for (const std::string& name : names) BATON_TRY(remove(path + "/" + name));
  begin_change();
  find(parent_of(path))->change({.removed_name = name_of(path)});
  return {};
}

Status SimulatedDisk::create_folder(const std::string& path) {
  if (find(path)) return {};
  BATON_TRY(create_folder(parent_of(path)));
  begin_change();
  find(parent_of(path))->change({.added_name = name_of(path), .added = std::make_shared<Node>()});
  return {};
}

Status SimulatedDisk::remove_folder_if_empty(const std::string& path) {
  const auto node = find(path);
  return node && node->entries.empty() ? remove(path) : Status();
}

Result<std::vector<std::string>> SimulatedDisk::list(const std::string& path) {
  ++calls;
  std::vector<std::string> names;
  if (const auto node = find(path)) {
    for (const auto& [name, child] : node->entries) names.push_back(name);
  }
  return names;
}

Status SimulatedDisk::sync_folder(const std::string& path) {
  begin_change();
  ++syncs;
  const auto node = find(path);
  if (!node) return missing(path);
  node->sync();
  return {};
}

Result<std::unique_ptr<Volume>> SimulatedDisk::open_volume(const std::string& /*folder*/) {
  return std::make_unique<OpenVolume>(*this);
}

void SimulatedDisk::fail_writeback(const std::string& path) {
  Node& node = *find(path);
  for (std::size_t position = node.synced_bytes.size(); position < node.bytes.size(); ++position)
    node.lost_positions.insert(position);
  node.unsynced_sectors.clear();
  ++node.writeback_failures;
  ++writeback_failures_;
}

Result<std::unique_ptr<FileLock>> SimulatedDisk::try_lock(const std::string& path) {
  BATON_TRY(create(path));
  return std::make_unique<FileLock>();
}

std::unique_ptr<SimulatedDisk> SimulatedDisk::after_power_cut(std::mt19937* random) const {
  auto disk = std::make_unique<SimulatedDisk>();
  disk->root_ = survivor_of(*root_, random);
  return disk;
}

std::string SimulatedDisk::contents(const std::string& path) {
  BATON_CHECK(find(path) != nullptr);
  return find(path)->bytes;
}

void SimulatedDisk::set_contents(const std::string& path, const std::string& bytes) {
  BATON_CHECK(create(path).has_value());
  find(path)->bytes = bytes;
  find(path)->sync();
}

std::uint64_t SimulatedDisk::used_bytes() const {
  std::uint64_t total = 0;
  visit_all(*root_, [&](const Node& node) { total += node.bytes.size(); });
  return total;
}

}  // namespace baton::storage::test
