#include <fcntl.h>
#include <linux/fs.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "base/text.h"
#include "storage/files/file_system.h"

namespace baton::storage {
namespace {

Status check(const std::error_code& error, std::string_view action, const std::string& path) {
  if (!error) return {};
  return fail(ErrorCode::kKafkaStorageError, "cannot {} {}: {}", action, printable(path), error.message());
}

// For the return value of a system call.
Status check(ssize_t returned, std::string_view action, const std::string& path) {
  return check(std::error_code(returned < 0 ? errno : 0, std::generic_category()), action, path);
}

ssize_t uninterrupted(const auto& call) {
  ssize_t returned = call();
  while (returned < 0 && errno == EINTR) returned = call();
  return returned;
}

// It does from Linux 5.8 on.
bool syncfs_reports_errors() {
  utsname system{};
  return ::uname(&system) == 0 && ::strverscmp(system.release, "5.8") >= 0;
}

class Descriptor final : public FileLock {
 public:
  Descriptor(const std::string& path, int flags) : number_(::open(path.c_str(), flags | O_CLOEXEC, 0644)) {}
  ~Descriptor() override {
    if (number_ >= 0) ::close(number_);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int get() const { return number_; }

 private:
  int number_;
};

class LocalFile final : public File {
 public:
  LocalFile(std::string path, int flags) : path_(std::move(path)), file_(path_, flags) {}

  Result<std::size_t> read(std::uint64_t position, std::span<char> out) override {
    std::size_t done = 0;
    while (done < out.size()) {
      const ssize_t count = uninterrupted([&] {
        return ::pread(file_.get(), out.data() + done, out.size() - done,
                       static_cast<off_t>(position + done));
      });
      BATON_TRY(check(count, "read", path_));
      if (count == 0) break;
      done += static_cast<std::size_t>(count);
    }
    return done;
  }

  // Pages come and go in runs, so the two ends speak for the range.
  bool is_cached(std::uint64_t position, std::uint64_t size) override {
    constexpr std::uint64_t kPageBytes = 4096;
    if (size == 0) return true;
    const std::uint64_t last = position + size - 1;
    return has_page(position) && (last / kPageBytes == position / kPageBytes || has_page(last));
  }

  Result<std::uint64_t> size() override {
    struct stat facts{};
    BATON_TRY(check(::fstat(file_.get(), &facts), "examine", path_));
    return facts.st_size;
  }

  Status write(std::uint64_t position, std::span<const std::string_view> parts) override {
    std::array<iovec, 8> vectors{};
    std::size_t written = 0;  // Of parts.front().
    while (true) {
      for (; !parts.empty() && written >= parts.front().size(); parts = parts.subspan(1)) {
        written -= parts.front().size();
      }
      if (parts.empty()) return {};
      const std::size_t count = std::min(parts.size(), vectors.size());
      for (std::size_t i = 0; i < count; ++i) {
        const std::string_view part = parts[i].substr(i == 0 ? written : 0);
        vectors[i] = {.iov_base = const_cast<char*>(part.data()), .iov_len = part.size()};
      }
      const ssize_t bytes = uninterrupted([&] {
        return ::pwritev(file_.get(), vectors.data(), static_cast<int>(count), static_cast<off_t>(position));
      });
      BATON_TRY(check(bytes, "write", path_));
      position += static_cast<std::uint64_t>(bytes);
      written += static_cast<std::size_t>(bytes);
    }
  }

  Status truncate(std::uint64_t size) override {
    return check(uninterrupted([&] { return ::ftruncate(file_.get(), static_cast<off_t>(size)); }),
                 "truncate", path_);
  }

  void start_sync() override { ::sync_file_range(file_.get(), 0, 0, SYNC_FILE_RANGE_WRITE); }

  Status sync() override {
    Status synced = check(::fdatasync(file_.get()), "sync", path_);
    // Linux marks the pages that it failed to write as clean, and would go on serving them.
    if (!synced) drop_cache(0, 0);
    return synced;
  }

  void drop_cache(std::uint64_t position, std::uint64_t size) override {
    ::posix_fadvise(file_.get(), static_cast<off_t>(position), static_cast<off_t>(size), POSIX_FADV_DONTNEED);
  }

  void prefetch(std::uint64_t position, std::uint64_t size) override {
    ::posix_fadvise(file_.get(), static_cast<off_t>(position), static_cast<off_t>(size), POSIX_FADV_WILLNEED);
  }

  int descriptor() const override { return file_.get(); }

 private:
  // A file system that cannot tell, such as tmpfs, counts as cached.
  bool has_page(std::uint64_t position) const {
    char byte = 0;
    const iovec one{.iov_base = &byte, .iov_len = 1};
    return ::preadv2(file_.get(), &one, 1, static_cast<off_t>(position), RWF_NOWAIT) >= 0 || errno != EAGAIN;
  }

  std::string path_;
  Descriptor file_;
};

// Linux tells each open descriptor of a failure once. One that is opened later hears nothing if another
// process has been told already, so this one stays open.
class LocalVolume final : public Volume {
 public:
  explicit LocalVolume(std::string path) : path_(std::move(path)), folder_(path_, O_RDONLY | O_DIRECTORY) {}

  Status sync() override {
    BATON_TRY(check(::syncfs(folder_.get()), "sync", path_));
    if (syncfs_reports_errors()) return {};
    return fail(ErrorCode::kKafkaStorageError, "this kernel does not say whether {} was synced",
                printable(path_));
  }

  int descriptor() const { return folder_.get(); }

 private:
  std::string path_;
  Descriptor folder_;
};

class LocalFileSystem final : public FileSystem {
 public:
  Result<std::shared_ptr<File>> open(const std::string& path) override {
    auto file = std::make_shared<LocalFile>(path, O_RDWR);
    if (file->descriptor() < 0 && errno == ENOENT) return nullptr;
    BATON_TRY(check(file->descriptor(), "open", path));
    return file;
  }

  Result<std::shared_ptr<File>> create(const std::string& path) override {
    auto file = std::make_shared<LocalFile>(path, O_RDWR | O_CREAT);
    BATON_TRY(check(file->descriptor(), "create", path));
    return file;
  }

  Status rename(const std::string& from, const std::string& to) override {
    return check(::rename(from.c_str(), to.c_str()), "rename", from);
  }

  Status remove(const std::string& path) override {
    std::error_code error;
    std::filesystem::remove_all(path, error);
    return check(error, "remove", path);
  }

  Status create_folder(const std::string& path) override {
    if (::mkdir(path.c_str(), 0777) == 0) return {};  // Usually the parent is there.
    std::error_code error;
    std::filesystem::create_directories(path, error);
    return check(error, "create the folder", path);
  }

  // Ext4 then gives each its own part of the disk. Otherwise every new file is sought among the inodes that
  // others have just freed, and each of those is examined and passed over.
  void spread_subfolders(const std::string& path) override {
    const Descriptor folder(path, O_RDONLY | O_DIRECTORY);
    int flags = 0;
    if (::ioctl(folder.get(), FS_IOC_GETFLAGS, &flags) != 0 || (flags & FS_TOPDIR_FL) != 0) return;
    flags |= FS_TOPDIR_FL;
    ::ioctl(folder.get(), FS_IOC_SETFLAGS, &flags);
  }

  Status remove_folder_if_empty(const std::string& path) override {
    const int removed = ::rmdir(path.c_str());
    if (removed < 0 && (errno == ENOENT || errno == ENOTEMPTY || errno == EEXIST)) return {};
    return check(removed, "remove", path);
  }

  Result<std::vector<std::string>> list(const std::string& path) override {
    std::vector<std::string> names;
    std::error_code error;
    std::filesystem::directory_iterator entry(path, error);
    if (error == std::errc::no_such_file_or_directory || error == std::errc::not_a_directory) return names;
    for (; !error && entry != std::filesystem::directory_iterator(); entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    BATON_TRY(check(error, "list", path));
    std::ranges::sort(names);
    return names;
  }

  Status sync_folder(const std::string& path) override {
    const Descriptor folder(path, O_RDONLY | O_DIRECTORY);
    BATON_TRY(check(folder.get(), "open", path));
    return check(::fsync(folder.get()), "sync", path);
  }

  Result<std::unique_ptr<Volume>> open_volume(const std::string& folder) override {
    auto volume = std::make_unique<LocalVolume>(folder);
    BATON_TRY(check(volume->descriptor(), "open", folder));
    return volume;
  }

  void hide_from_others(const std::string& path) override {
    std::error_code ignored;
    std::filesystem::permissions(path, std::filesystem::perms::others_all,
                                 std::filesystem::perm_options::remove, ignored);
  }

  Result<std::unique_ptr<FileLock>> try_lock(const std::string& path) override {
    auto file = std::make_unique<Descriptor>(path, O_RDWR | O_CREAT);
    BATON_TRY(check(file->get(), "create", path));
    const int locked = ::flock(file->get(), LOCK_EX | LOCK_NB);
    if (locked < 0 && errno == EWOULDBLOCK) return nullptr;
    BATON_TRY(check(locked, "lock", path));
    return file;
  }
};

}  // namespace

FileSystem& local_file_system() {
  static LocalFileSystem files;
  return files;
}

}  // namespace baton::storage
