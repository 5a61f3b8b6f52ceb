#include "broker/replication/peer_stream.h"

#include <grpcpp/channel.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/support/sync_stream.h>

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
    if (stream_) std::ignore = stream_->Finish();
  }

  void connect() override {
    const grpc::internal::RpcMethod method("/baton.peer.Replication/Replicate",
                                           grpc::internal::RpcMethod::BIDI_STREAMING);
    stream_.reset(grpc::internal::ClientReaderWriterFactory<peer::Report, peer::Update>::Create(
        channel_.get(), method, &context_));
  }

  bool read(peer::Update& update) override { return stream_->Read(&update); }
  bool write(const peer::Report& report) override { return stream_->Write(report); }
  void cancel() override { context_.TryCancel(); }

 private:
  const std::shared_ptr<grpc::Channel> channel_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<peer::Report, peer::Update>> stream_;
};

}  // namespace

std::shared_ptr<PeerStream> PeerStream::to(const Peers& peers, const std::string& address) {
  return std::make_shared<GrpcPeerStream>(peers, address);
}

}  // namespace baton::broker
