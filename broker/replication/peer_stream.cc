#include "broker/replication/peer_stream.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/support/sync_stream.h>

#include "baton/peer/replication.pb.h"
#include "broker/settings/topic_settings.h"

namespace baton::broker {
namespace {

std::shared_ptr<grpc::Channel> open_channel(const std::string& address) {
  grpc::ChannelArguments arguments;
  // A shared connection would bring the back-off of earlier attempts along.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // An update can hold a batch of the largest size from each of the leader's three queues.
  arguments.SetMaxReceiveMessageSize(static_cast<int>(4 * kLargestBatchBytes));
  return grpc::CreateCustomChannel("dns:///" + address, grpc::InsecureChannelCredentials(), arguments);
}

class GrpcPeerStream final : public PeerStream {
 public:
  explicit GrpcPeerStream(const std::string& address) : channel_(open_channel(address)) {}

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

std::shared_ptr<PeerStream> PeerStream::to(const std::string& address) {
  return std::make_shared<GrpcPeerStream>(address);
}

}  // namespace baton::broker
