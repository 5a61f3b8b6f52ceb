#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/text_format.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/support/sync_stream.h>

#include <filesystem>

#include "base/credentials.h"
#include "tests/security/every_call.h"
#include "tests/support/cluster.h"

namespace baton::test::security {
namespace {

std::shared_ptr<grpc::ChannelCredentials> trusting(const Authority& authority,
                                                   const Authority::Issued& own = {}) {
  const TlsFiles files = ok(read_tls_files({authority.certificate(), own.certificate, own.key}));
  return grpc::SslCredentials({files.authority, files.key, files.certificate});
}

namespace protobuf = google::protobuf;
using enum AclOperation;

// Calls any method of the .proto files, as they are on the disk.
class AnyCaller {
 public:
  struct Answer {
    grpc::StatusCode code = grpc::StatusCode::OK;
    std::string text;
  };

  AnyCaller() {
    Arguments protoc{"protoc", "--proto_path=proto", "--include_imports", "--descriptor_set_out=/dev/stdout"};
    for (const auto& entry : std::filesystem::recursive_directory_iterator("proto")) {
      if (entry.path().extension() == ".proto" && entry.path().stem() != "etcd")
        protoc.push_back(entry.path());
    }
    protobuf::FileDescriptorSet files;
    REQUIRE(files.ParseFromString(run_program(protoc).out));
    for (const protobuf::FileDescriptorProto& described : files.file()) {
      const protobuf::FileDescriptor* file = pool_.BuildFile(described);
      REQUIRE(file != nullptr);
      for (int i = 0; i < file->service_count(); ++i) {
        for (int j = 0; j < file->service(i)->method_count(); ++j)
          methods_[file->service(i)->method(j)->name()] = file->service(i)->method(j);
      }
    }
  }

  std::set<std::string> names() const {
    std::set<std::string> all;
    for (const auto& [name, method] : methods_) all.insert(name);
    return all;
  }

  void connect(const std::string& address, const std::shared_ptr<grpc::ChannelCredentials>& credentials) {
    channel_ = grpc::CreateChannel(address, credentials);
  }

  // Gives the first response.
  Answer call(const std::string& name, const std::string& text, const Settings& metadata) {
    const protobuf::MethodDescriptor& method = *methods_.at(name);
    const std::unique_ptr<protobuf::Message> request(factory_.GetPrototype(method.input_type())->New());
    const std::unique_ptr<protobuf::Message> response(factory_.GetPrototype(method.output_type())->New());
    REQUIRE(protobuf::TextFormat::ParseFromString(text, request.get()));
    grpc::ClientContext context;
    for (const auto& [key, value] : metadata) context.AddMetadata(key, value);
    const std::string path = "/" + method.service()->full_name() + "/" + name;
    const std::unique_ptr<grpc::ClientReaderWriter<protobuf::Message, protobuf::Message>> stream(
        grpc::internal::ClientReaderWriterFactory<protobuf::Message, protobuf::Message>::Create(
            channel_.get(), {path.c_str(), grpc::internal::RpcMethod::BIDI_STREAMING}, &context));
    stream->WriteLast(*request, {});
    const bool is_answered = stream->Read(response.get());
    if (is_answered) context.TryCancel();
    const grpc::Status status = stream->Finish();
    return is_answered ? Answer{.text = response->DebugString()}
                       : Answer{status.error_code(), status.error_message()};
  }

 private:
  std::shared_ptr<grpc::Channel> channel_;
  protobuf::DescriptorPool pool_;
  protobuf::DynamicMessageFactory factory_;
  std::map<std::string, const protobuf::MethodDescriptor*> methods_;
};

Settings metadata_of(const std::string& user) {
  if (user.empty()) return {};
  return {{"authorization", basic_authorization(user, user == "admin" ? kAdminPassword : kPassword)}};
}

TEST_CASE("a gRPC connection without calls is closed and a client carries on") {
  Vault vault(Settings{{"authentication.timeout.ms", "1000"}});
  vault.admin.describe_cluster();
  const auto stranger = grpc::CreateChannel(vault.broker.address(), trusting(vault.authority));
  REQUIRE(stranger->WaitForConnected(std::chrono::system_clock::now() + std::chrono::seconds(30)));
  CHECK(stranger->WaitForStateChange(GRPC_CHANNEL_READY,
                                     std::chrono::system_clock::now() + std::chrono::seconds(30)));
  CHECK_NOTHROW(vault.admin.create_topic({.name = "later"}));
}

TEST_CASE("every gRPC call needs a log-in and its own rights") {
  const Way way = GENERATE(Way::kPassword, Way::kCertificate, Way::kToken);
  CAPTURE(way);
  Credentials credentials;
  const Authority& authority = credentials.authority;
  const BrokerOptions node = credentials.node();
  TestCluster cluster({.nodes = 1, .settings = node.settings, .environment = node.environment});
  Admin admin({.brokers = cluster.addresses(), .security = log_in_as(authority, "admin")});
  furnish(admin, {.brokers = cluster.addresses(), .security = log_in_as(authority, "admin")});
  AnyCaller caller;
  caller.connect(cluster.node(1).address(), trusting(authority));
  // Returns the metadata for the user's calls.
  const auto become = [&](const std::string& user) -> Settings {
    if (way == Way::kCertificate) {
      caller.connect(
          cluster.node(1).address(),
          trusting(authority, user.empty() ? Authority::Issued{} : credentials.certificate_of(user)));
      return {};
    }
    if (way == Way::kPassword || user.empty()) return metadata_of(user);
    return {{"authorization", "Bearer " + credentials.issuer.token_for(user)}};
  };

  // A list is not refused, but lacks `shown`.
  const auto row = [&](const std::string& name, const std::string& request, Needs needs,
                       const std::string& shown = "") {
    const auto try_as = [&caller, &become, name, request, shown](const std::string& user) {
      const AnyCaller::Answer answer = caller.call(name, request, become(user));
      if (answer.code == grpc::StatusCode::UNAUTHENTICATED) return Verdict::kNotLoggedIn;
      if (answer.code != grpc::StatusCode::OK) FAIL(answer.text);
      return contains(answer.text, "AUTHORIZATION_FAILED") || !contains(answer.text, shown)
                 ? Verdict::kDenied
                 : Verdict::kServed;
    };
    return std::pair(name, Row{std::move(needs), try_as});
  };
  const std::string place = "{ topic: 'orders' partition: 0 }";
  const std::string group = "group: 'billing' ";
  const std::string queue = "name: 'packing' ";
  const Needs member{on_group(kRead)};
  const Needs observer{on_group(kDescribe)};
  const Needs administrator{on_cluster(kAlter)};
  const std::map<std::string, Row> table{
      row("Check", "", {}),
      row("Watch", "", {}),
      row("Metadata", "all_topics: true", {on_topic(kDescribe)}, "orders"),
      row("InitProducer", "", {on_topic(kWrite)}),
      row("Produce", "records { topic: 'orders' value: 'x' }", {on_topic(kWrite)}),
      row("Fetch", "seek " + place, {on_topic(kRead)}, "paid"),
      row("ListOffsets", "queries " + place, {on_topic(kDescribe)}),
      row("FindEpochEnds", "queries " + place, {on_topic(kDescribe)}),
      row("CountRecords", "queries " + place, {on_topic(kDescribe)}),
      row("SearchRecords", "topic: 'orders'", {on_topic(kRead)}, "paid"),
      row("MeasureTopics", "", {on_topic(kDescribe)}, "orders"),
      row("CreateTopic", "name: 'view' settings { key: 'view.source' value: 'orders' }",
          {on_topic(kCreate, "view"), on_topic(kRead)}),
      row("DescribeTopicSettings", "name: 'orders'", {on_topic(kDescribeConfigs)}),
      row("ConfigureTopic", "name: 'orders' validate_only: true", {on_topic(kAlterConfigs)}),
      row("GrowTopic", "name: 'orders' partitions: 2 validate_only: true", {on_topic(kAlter)}),
      row("DeleteTopic", "name: 'view'", {on_topic(kDelete, "view")}),
      row("DeleteRecords", "cuts " + place, {on_topic(kDelete)}),
      row("FindCoordinator", group, observer),
      row("Participate",
          "token: 1 attachment { group: 'live' member_id: 'm' session_timeout_ms: 9000 rebalance_timeout_ms: "
          "9000 } subscription { topics: 'orders' }",
          {on_group(kRead, "live"), on_topic(kDescribe)}),
      row("JoinGroup", group, member),
      row("SyncGroup", group, member),
      row("Heartbeat", group, member),
      row("AwaitRebalance", group, member),
      row("LeaveGroup", group, member),
      row("PauseGroup", group, member),
      row("CommitOffsets", group + "offsets " + place, {on_group(kRead), on_topic(kRead)}),
      row("FetchOffsets", group, {on_group(kDescribe), on_topic(kDescribe)}, "orders"),
      row("DeleteOffsets", "group: 'other' partitions " + place,
          {on_group(kDelete, "other"), on_topic(kRead)}),
      row("ListGroups", "", observer, "billing"),
      row("DescribeGroup", group, observer),
      row("GroupHistory", group, observer),
      row("MeasureLag", group, {on_group(kDescribe), on_topic(kDescribe)}, "orders"),
      row("DeleteGroup", "group: 'gone'", {on_group(kDelete, "gone")}),
      row("DescribeGroupSettings", group, {on_group(kDescribeConfigs)}),
      row("ConfigureGroup", group, {on_group(kAlterConfigs)}),
      row("Work", "join { queue: 'live-queue' worker: 'w' topics: 'orders' } receive {}",
          {on_group(kRead, "live-queue"), on_topic(kRead)}),
      row("CreateQueue", "name: 'new' topics: 'orders' settings { key: 'share.order' value: 'key' }",
          {on_group(kRead, "new"), on_group(kAlterConfigs, "new"), on_topic(kRead)}),
      row("ListQueues", "", {on_queue(kDescribe)}, "packing"),
      row("DescribeQueue", queue, {on_queue(kDescribe), on_topic(kDescribe)}, "orders"),
      row("SeekQueue", queue + "positions " + place, {on_queue(kRead), on_topic(kRead)}),
      row("PauseQueue", queue, {on_queue(kRead)}),
      row("RedriveQueue", queue, {on_queue(kRead), on_topic(kRead, "dlq.packing")}),
      row("DeleteQueue", "name: 'gone'", {on_group(kDelete, "gone")}),
      row("InitTransactions", "transactional_id: 'teller'", {on_id(kWrite)}),
      row("EndTransaction", "producer { transactional_id: 'teller' }", {on_id(kWrite)}),
      row("AbortTransaction", "transactional_id: 'teller'", {on_id(kWrite)}),
      row("DescribeTransaction", "transactional_id: 'teller'", {on_id(kDescribe)}),
      row("ListTransactions", "", {on_id(kDescribe)}, "teller"),
      row("GetClusterStatus", "", {on_cluster(kDescribe)}),
      row("DrainNode", "node: 9", administrator),
      row("UndrainNode", "node: 9", administrator),
      row("BalanceCluster", "", administrator),
      row("CancelMoves", "", administrator),
      row("ScrubCluster", "", administrator),
      row("AcceptLoss", "topic: 'orders'", administrator),
      row("DescribeClusterSettings", "", {on_cluster(kDescribeConfigs)}),
      row("ConfigureCluster", "", {on_cluster(kAlterConfigs)}),
      row("ListQuotas", "", {on_cluster(kDescribeConfigs)}),
      row("AlterQuota", "quota { user: 'eve' }", {on_cluster(kAlterConfigs)}),
      row("CreateMirror", "", {on_cluster(kAlter)}),
      row("DescribeMirrors", "", {on_cluster(kDescribe)}),
      row("AlterMirror", "name: 'old'", {on_cluster(kAlter)}),
      row("PromoteMirror", "name: 'old'", {on_cluster(kAlter)}),
      row("DeleteMirror", "name: 'old'", {on_cluster(kAlter)}),
      row("SetUser", "name: 'eve' password: 'x'", administrator),
      row("DeleteUser", "name: 'eve'", administrator),
      row("ListUsers", "", {on_cluster(kDescribe)}),
      row("CreateAcls", "", administrator),
      row("DescribeAcls", "", {on_cluster(kDescribe)}),
      row("DeleteAcls", "filter { user: 'eve' }", administrator),
  };
  admin.alter_consumer_group_offsets("other", {{{"orders", 0}, {.offset = 0}}});
  std::set<std::string> calls = caller.names();
  const auto peer_calls = {"CopyRange", "TendDisk",      "FindLogEnds",  "Ping",
                           "Inspect",   "AddPartitions", "WriteMarkers", "KeepQueueState",
                           "AskQueues", "ReportMirrors", "CopyOffsets"};
  REQUIRE(calls.erase("Replicate") == 1);
  for (const char* for_nodes : peer_calls) REQUIRE(calls.erase(for_nodes) == 1);
  check_every_call(admin, calls, table);

  // No rule lets a user replicate, or act as another. The three-node tests show that nodes can.
  CHECK(caller.call("Replicate", "", become("")).code == grpc::StatusCode::UNAUTHENTICATED);
  for (const std::string& user :
       {std::string("admin"), add_user(admin, {on_cluster(kAll), on_topic(kAll, "*")})}) {
    CHECK(caller.call("Replicate", "", become(user)).code == grpc::StatusCode::PERMISSION_DENIED);
    for (const char* for_nodes : peer_calls)
      CHECK(contains(caller.call(for_nodes, "", become(user)).text, "for nodes only"));
    Settings acting = become(user);
    acting["baton-acting-user"] = "admin";
    CHECK(caller.call("ListUsers", "", acting).code == grpc::StatusCode::UNAUTHENTICATED);
  }
  CHECK(caller.call("Replicate", "", {{"authorization", basic_authorization("(node)", "a guess")}}).code ==
        grpc::StatusCode::UNAUTHENTICATED);
}

}  // namespace
}  // namespace baton::test::security
