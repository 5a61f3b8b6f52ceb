#include "broker/replication/peer_stream.h"

#include <grpcpp/channel.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/support/sync_stream.h>

#include <mutex>

#include "baton/peer/replication.pb.h"
#include "broker/replication/peers.h"

namespace baton::broker {
namespace {

class GrpcPeerStream final : public PeerStream {
 public:
  GrpcPeerStream(const Peers& peers, const std::string& address) : channel_(peers.open_channel(address)) {
    peers.sign(context_);
  }

  ~GrpcPeerStream() override {
    cancel();
    if (stream_ && !is_finished_) std::ignore = stream_->Finish();
  }

  void connect() override {
    const grpc::internal::RpcMethod method("/baton.peer.Replication/Replicate",
                                           grpc::internal::RpcMethod::BIDI_STREAMING);
    stream_.reset(grpc::internal::ClientReaderWriterFactory<peer::Report, peer::Update>::Create(
        channel_.get(), method, &context_));
  }

  bool read(peer::Update& update) override { return stream_->Read(&update); }

  bool write(const peer::Report& report) override {
    const std::scoped_lock lock(mutex_);
    return !is_finished_ && stream_->Write(report);
  }

  Failure finish() override {
    const std::scoped_lock lock(mutex_);
    is_finished_ = true;
    const grpc::Status status = stream_->Finish();
    const bool is_refusal = status.error_code() == grpc::StatusCode::UNAUTHENTICATED ||
                            status.error_code() == grpc::StatusCode::PERMISSION_DENIED;
    if (is_refusal)
      return {ErrorCode::kClusterAuthorizationFailed, "it refuses this node: " + status.error_message()};
    // What gRPC adds to the cause changes from one try to the next.
    const std::string& cause = status.error_message();
    return {ErrorCode::kNetworkException,
            "its advertised address does not answer: " + cause.substr(0, cause.find(" {"))};
  }

  void cancel() override { context_.TryCancel(); }

 private:
  const std::shared_ptr<grpc::Channel> channel_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<peer::Report, peer::Update>> stream_;
  std::mutex mutex_;  // Keeps finish() from overlapping a write.
  bool is_finished_ = false;
};

}  // namespace

std::shared_ptr<PeerStream> PeerStream::to(const Peers& peers, const std::string& address) {
  return std::make_shared<GrpcPeerStream>(peers, address);
}

}  // namespace baton::broker
