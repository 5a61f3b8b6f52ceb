#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "baton/v1/broker.pb.h"
#include "baton/v1/groups.pb.h"
#include "baton/v1/topics.pb.h"

// A gRPC client made of the generated stubs, as a user in any language would have. Requests are written in
// Protobuf's text format. A call that does not end with the status OK throws, so any thread may make one.
namespace baton::test {

void parse_text(const std::string& text, google::protobuf::Message& message);

template <typename Message>
Message from_text(const std::string& text) {
  Message message;
  parse_text(text, message);
  return message;
}

template <typename WithError>
ErrorCode error_of(const WithError& message) {
  return static_cast<ErrorCode>(message.error().code());
}

// gRPC's status codes.
enum class Rpc : std::uint8_t {
  kOk = 0,
  kInvalidArgument = 3,
  kNotFound = 5,
  kResourceExhausted = 8,
  kUnimplemented = 12,
};

struct Ending {
  Rpc code = Rpc::kOk;
  std::string message;
  std::string response{};  // Only from Api::call_raw().
};

// One thread may send while another receives. Destroying it cancels the call.
template <typename Request, typename Response>
class ApiStream {
 public:
  virtual ~ApiStream() = default;

  virtual void send(const Request& request) = 0;
  void send(const std::string& text) { send(from_text<Request>(text)); }
  virtual Response receive() = 0;

  template <typename RequestOrText>
  Response ask(const RequestOrText& request) {
    send(request);
    return receive();
  }

  // Half-closes the stream, and returns the responses that remain.
  virtual std::vector<Response> drain() = 0;
  // After drain().
  virtual Ending ending() = 0;
};

using ProduceStream = ApiStream<v1::ProduceRequest, v1::ProduceResponse>;
using FetchStream = ApiStream<v1::FetchRequest, v1::FetchResponse>;
using MemberStream = ApiStream<v1::ParticipateRequest, v1::ParticipateResponse>;

class Api {
 public:
  // Each has a connection of its own. As with any gRPC client, a response may be 4 MiB unless it says more.
  explicit Api(const std::string& address, int max_response_bytes = 4 << 20);
  ~Api();

  v1::MetadataResponse metadata(const std::string& text);
  v1::InitProducerResponse init_producer();
  v1::ListOffsetsResponse list_offsets(const std::string& text);
  v1::FindEpochEndsResponse find_epoch_ends(const std::string& text);
  std::unique_ptr<ProduceStream> open_produce();
  std::unique_ptr<FetchStream> open_fetch();

  v1::CreateTopicResponse create_topic(const std::string& text);
  v1::DescribeTopicSettingsResponse describe_settings(const std::string& text);
  v1::ConfigureTopicResponse configure_topic(const std::string& text);
  v1::GrowTopicResponse grow_topic(const std::string& text);
  v1::DeleteTopicResponse delete_topic(const std::string& text);
  v1::DeleteRecordsResponse delete_records(const std::string& text);

  v1::FindCoordinatorResponse find_coordinator(const std::string& text);
  std::unique_ptr<MemberStream> participate();
  v1::JoinGroupResponse join(const v1::JoinGroupRequest& request);
  v1::SyncGroupResponse sync(const v1::SyncGroupRequest& request);
  v1::HeartbeatResponse heartbeat(const std::string& text);
  v1::LeaveGroupResponse leave(const std::string& text);
  v1::CommitOffsetsResponse commit(const std::string& text);
  v1::FetchOffsetsResponse fetch_offsets(const std::string& text);
  v1::DeleteOffsetsResponse delete_offsets(const std::string& text);
  v1::ListGroupsResponse list_groups();
  v1::DescribeGroupResponse describe_group(const std::string& text);
  v1::DeleteGroupResponse delete_group(const std::string& text);

  // Sends one message of any bytes to a method such as "/baton.v1.Broker/Metadata". Never throws.
  Ending call_raw(const std::string& method, const std::string& request);
  // The first response of a method that streams its responses. The call is then cancelled.
  std::string first_raw_response(const std::string& method, const std::string& request);

 private:
  struct Stubs;
  std::unique_ptr<Stubs> stubs_;
};

}  // namespace baton::test
