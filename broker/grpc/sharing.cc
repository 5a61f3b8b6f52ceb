#include "broker/grpc/sharing.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream.h>

#include <span>
#include <utility>
#include <vector>

namespace baton::broker::grpc_door {
namespace {

using google::protobuf::Message;

// Protobuf copies a string that fits in what is left of a block, and lends any other.
constexpr std::size_t kBlockBytes = std::size_t{8} << 10;

// A message, and the runs of bytes that make up its encoding.
class Encoding final : public google::protobuf::io::ZeroCopyOutputStream {
 public:
  explicit Encoding(std::unique_ptr<const Message> message) : message_(std::move(message)) {
    google::protobuf::io::CodedOutputStream out(this);
    out.EnableAliasing(true);
    message_->SerializeWithCachedSizes(&out);
  }

  const std::vector<std::span<char>>& runs() const { return runs_; }

  bool Next(void** data, int* size) override {
    if (room_.empty()) {
      room_ = {blocks_.emplace_back(std::make_unique_for_overwrite<char[]>(kBlockBytes)).get(), kBlockBytes};
    }
    *data = room_.data();
    *size = static_cast<int>(room_.size());
    add(std::exchange(room_, {}));
    return true;
  }

  void BackUp(int count) override {
    if (count == 0) return;
    room_ = runs_.back().last(static_cast<std::size_t>(count));
    runs_.back() = runs_.back().first(runs_.back().size() - room_.size());
    byte_count_ -= count;
  }

  bool AllowsAliasing() const override { return true; }

  bool WriteAliasedRaw(const void* data, int size) override {
    add({static_cast<char*>(const_cast<void*>(data)), static_cast<std::size_t>(size)});
    return true;
  }

  std::int64_t ByteCount() const override { return byte_count_; }

 private:
  void add(std::span<char> run) {
    runs_.push_back(run);
    byte_count_ += std::ssize(run);
  }

  const std::unique_ptr<const Message> message_;
  std::vector<std::unique_ptr<char[]>> blocks_;
  std::span<char> room_;  // In the last block.
  std::vector<std::span<char>> runs_;
  std::int64_t byte_count_ = 0;
};

}  // namespace

grpc::ByteBuffer serialise_sharing(std::unique_ptr<const Message> message) {
  using EncodingPtr = std::shared_ptr<const Encoding>;
  const auto release = [](void* owner) { delete static_cast<EncodingPtr*>(owner); };
  std::ignore = message->ByteSizeLong();  // Caches the sizes.
  const EncodingPtr encoding = std::make_shared<const Encoding>(std::move(message));
  std::vector<grpc::Slice> slices;
  slices.reserve(encoding->runs().size());
  for (const std::span<char> run : encoding->runs()) {
    if (!run.empty()) slices.emplace_back(run.data(), run.size(), release, new EncodingPtr(encoding));
  }
  return {slices.data(), slices.size()};
}

}  // namespace baton::broker::grpc_door
