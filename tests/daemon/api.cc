#include "tests/daemon/api.h"

#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/text_format.h>

#include <stdexcept>

#include "base/grpc_channel.h"
#include "baton/v1/broker.grpc.pb.h"
#include "baton/v1/groups.grpc.pb.h"
#include "baton/v1/topics.grpc.pb.h"
#include "tests/support/eventually.h"

namespace baton::test {
namespace {

using BrokerStub = v1::Broker::Stub;
using TopicsStub = v1::Topics::Stub;
using GroupsStub = v1::Groups::Stub;

struct Context : grpc::ClientContext {
  Context() { set_deadline(std::chrono::system_clock::now() + (2 * kPatience)); }
};

Ending to_ending(const grpc::Status& status) {
  return {static_cast<Rpc>(status.error_code()), status.error_message()};
}

template <typename Stub, typename Request, typename Response>
using Method = grpc::Status (Stub::*)(grpc::ClientContext*, const Request&, Response*);

template <typename Stub, typename Request, typename Response>
Response call(Stub& stub, Method<Stub, Request, Response> method, const Request& request) {
  Context context;
  Response response;
  const grpc::Status status = (stub.*method)(&context, request, &response);
  if (!status.ok()) throw std::runtime_error("the call failed: " + status.error_message());
  return response;
}

template <typename Stub, typename Request, typename Response>
Response call(Stub& stub, Method<Stub, Request, Response> method, const std::string& text) {
  return call(stub, method, from_text<Request>(text));
}

template <typename Request, typename Response>
class OpenStream final : public ApiStream<Request, Response> {
 public:
  template <typename Open>
  explicit OpenStream(Open open) : stream_(open(&context_)) {}
  ~OpenStream() override { context_.TryCancel(); }

  // A failure shows when the stream is read.
  void send(const Request& request) override { stream_->Write(request); }

  Response receive() override {
    Response response;
    if (!stream_->Read(&response)) throw std::runtime_error("the stream ended: " + ending().message);
    return response;
  }

  std::vector<Response> drain() override {
    stream_->WritesDone();
    std::vector<Response> rest;
    for (Response response; stream_->Read(&response);) rest.push_back(response);
    return rest;
  }

  Ending ending() override { return to_ending(stream_->Finish()); }

 private:
  Context context_;
  std::unique_ptr<grpc::ClientReaderWriter<Request, Response>> stream_;
};

using RawStream = OpenStream<grpc::ByteBuffer, grpc::ByteBuffer>;

auto raw_opener(grpc::Channel& channel, const std::string& path) {
  return [&channel, &path](grpc::ClientContext* context) {
    using grpc::internal::RpcMethod;
    return grpc::internal::ClientReaderWriterFactory<grpc::ByteBuffer, grpc::ByteBuffer>::Create(
        &channel, RpcMethod(path.c_str(), RpcMethod::BIDI_STREAMING), context);
  };
}

}  // namespace

// By way of a dynamic message: under ThreadSanitizer a generated map field is laid out differently from the
// system's Protobuf, whose reflection then corrupts it.
void parse_text(const std::string& text, google::protobuf::Message& message) {
  google::protobuf::DynamicMessageFactory factory;
  const std::unique_ptr<google::protobuf::Message> parsed(
      factory.GetPrototype(message.GetDescriptor())->New());
  if (!google::protobuf::TextFormat::ParseFromString(text, parsed.get()) ||
      !message.ParseFromString(parsed->SerializeAsString())) {
    throw std::invalid_argument("not a " + message.GetTypeName() + ": " + text);
  }
}

struct Api::Stubs {
  std::shared_ptr<grpc::Channel> channel;
  BrokerStub broker{channel};
  TopicsStub topics{channel};
  GroupsStub groups{channel};
};

Api::Api(const std::string& address, int max_response_bytes) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(max_response_bytes);
  stubs_.reset(new Stubs{direct_channel(address, grpc::InsecureChannelCredentials(), arguments)});
}

Api::~Api() = default;

v1::MetadataResponse Api::metadata(const std::string& text) {
  return call(stubs_->broker, &BrokerStub::Metadata, text);
}

v1::InitProducerResponse Api::init_producer() {
  return call(stubs_->broker, &BrokerStub::InitProducer, v1::InitProducerRequest());
}

v1::ListOffsetsResponse Api::list_offsets(const std::string& text) {
  return call(stubs_->broker, &BrokerStub::ListOffsets, text);
}

v1::FindEpochEndsResponse Api::find_epoch_ends(const std::string& text) {
  return call(stubs_->broker, &BrokerStub::FindEpochEnds, text);
}

v1::CreateTopicResponse Api::create_topic(const std::string& text) {
  return call(stubs_->topics, &TopicsStub::CreateTopic, text);
}

v1::DescribeTopicSettingsResponse Api::describe_settings(const std::string& text) {
  return call(stubs_->topics, &TopicsStub::DescribeTopicSettings, text);
}

v1::ConfigureTopicResponse Api::configure_topic(const std::string& text) {
  return call(stubs_->topics, &TopicsStub::ConfigureTopic, text);
}

v1::GrowTopicResponse Api::grow_topic(const std::string& text) {
  return call(stubs_->topics, &TopicsStub::GrowTopic, text);
}

v1::DeleteTopicResponse Api::delete_topic(const std::string& text) {
  return call(stubs_->topics, &TopicsStub::DeleteTopic, text);
}

v1::DeleteRecordsResponse Api::delete_records(const std::string& text) {
  return call(stubs_->topics, &TopicsStub::DeleteRecords, text);
}

v1::FindCoordinatorResponse Api::find_coordinator(const std::string& text) {
  return call(stubs_->groups, &GroupsStub::FindCoordinator, text);
}

v1::JoinGroupResponse Api::join(const v1::JoinGroupRequest& request) {
  return call(stubs_->groups, &GroupsStub::JoinGroup, request);
}

v1::SyncGroupResponse Api::sync(const v1::SyncGroupRequest& request) {
  return call(stubs_->groups, &GroupsStub::SyncGroup, request);
}

v1::HeartbeatResponse Api::heartbeat(const std::string& text) {
  return call(stubs_->groups, &GroupsStub::Heartbeat, text);
}

v1::LeaveGroupResponse Api::leave(const std::string& text) {
  return call(stubs_->groups, &GroupsStub::LeaveGroup, text);
}

v1::CommitOffsetsResponse Api::commit(const std::string& text) {
  return call(stubs_->groups, &GroupsStub::CommitOffsets, text);
}

v1::FetchOffsetsResponse Api::fetch_offsets(const std::string& text) {
  return call(stubs_->groups, &GroupsStub::FetchOffsets, text);
}

v1::DeleteOffsetsResponse Api::delete_offsets(const std::string& text) {
  return call(stubs_->groups, &GroupsStub::DeleteOffsets, text);
}

v1::ListGroupsResponse Api::list_groups() {
  return call(stubs_->groups, &GroupsStub::ListGroups, v1::ListGroupsRequest());
}

v1::DescribeGroupResponse Api::describe_group(const std::string& text) {
  return call(stubs_->groups, &GroupsStub::DescribeGroup, text);
}

v1::DeleteGroupResponse Api::delete_group(const std::string& text) {
  return call(stubs_->groups, &GroupsStub::DeleteGroup, text);
}

std::unique_ptr<ProduceStream> Api::open_produce() {
  return std::make_unique<OpenStream<v1::ProduceRequest, v1::ProduceResponse>>(
      [this](grpc::ClientContext* context) { return stubs_->broker.Produce(context); });
}

std::unique_ptr<FetchStream> Api::open_fetch() {
  return std::make_unique<OpenStream<v1::FetchRequest, v1::FetchResponse>>(
      [this](grpc::ClientContext* context) { return stubs_->broker.Fetch(context); });
}

std::unique_ptr<MemberStream> Api::participate() {
  return std::make_unique<OpenStream<v1::ParticipateRequest, v1::ParticipateResponse>>(
      [this](grpc::ClientContext* context) { return stubs_->groups.Participate(context); });
}

Ending Api::call_raw(const std::string& method, const std::string& request) {
  RawStream stream(raw_opener(*stubs_->channel, method));
  stream.send(to_buffer(request));
  const std::vector<grpc::ByteBuffer> responses = stream.drain();
  Ending ending = stream.ending();
  if (!responses.empty()) ending.response = to_bytes(responses.front());
  return ending;
}

std::string Api::first_raw_response(const std::string& method, const std::string& request) {
  RawStream stream(raw_opener(*stubs_->channel, method));
  return to_bytes(stream.ask(to_buffer(request)));
}

}  // namespace baton::test
