baton_library(baton_settings
  FOLDERS settings
  MAY_INCLUDE base proto storage coordinator broker/settings
  LINKS baton_base_server baton_proto
  USES tomlplusplus::tomlplusplus PkgConfig::baton_re2 absl::strings)
set_source_files_properties(settings/feature_level.cc PROPERTIES COMPILE_DEFINITIONS BATON_VERSION="${PROJECT_VERSION}")

baton_library(baton_net
  FOLDERS net
  MAY_INCLUDE base proto broker/net broker/settings
  LINKS baton_settings
  USES Boost::headers OpenSSL::SSL absl::strings)

# The core knows no front door.
baton_library(baton_broker
  FOLDERS . access api cluster etcd health metadata mirrors monitor partitions peers planning queues reading recovery
          repair replication rpc search sessions sources support topics transactions views
  MAY_INCLUDE base proto storage coordinator broker
  LINKS baton_settings baton_net baton_storage baton_coordinator
  USES baton_kafka_protocol Boost::headers OpenSSL::SSL baton_api baton_stored baton_peer baton_etcd_api gRPC::grpc++ RocksDB::rocksdb-shared OpenSSL::Crypto
       PkgConfig::baton_re2 PkgConfig::baton_cjose PkgConfig::baton_httplib nlohmann_json::nlohmann_json absl::strings)
# Asio is slow to compile, and only this file needs it.
set_source_files_properties(mirrors/source_socket.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# A door may name the core's types, but reaches the core only through broker/api.
set(seen_by_doors base proto storage coordinator broker/access broker/api broker/health broker/metadata broker/monitor
    broker/net broker/partitions broker/peers broker/queues broker/repair broker/replication broker/rpc broker/sessions
    broker/settings broker/support broker/transactions)

baton_library(baton_grpc_door
  FOLDERS grpc
  MAY_INCLUDE ${seen_by_doors} broker/grpc
  LINKS baton_broker baton_net
  USES baton_api baton_health baton_peer gRPC::grpc++ gRPC::grpc++_reflection)

baton_library(baton_kafka_door
  FOLDERS kafka
  MAY_INCLUDE ${seen_by_doors} broker/kafka
  LINKS baton_broker baton_net baton_kafka_protocol)

baton_library(baton_http_door
  FOLDERS http
  MAY_INCLUDE ${seen_by_doors} broker/grpc broker/http
  LINKS baton_grpc_door
  USES baton_api baton_json Boost::headers)
include(http/EmbedConsole.cmake)

baton_library(baton_daemon
  FOLDERS daemon
  MAY_INCLUDE base proto broker
  LINKS baton_settings
  USES baton_grpc_door baton_kafka_door baton_http_door CLI11::CLI11)
# CLI11 is slow to optimise, and runs once.
set_source_files_properties(daemon/command_line.cc PROPERTIES COMPILE_OPTIONS -O0)

add_executable(batond main.cc)
target_link_libraries(batond PRIVATE baton_daemon)
