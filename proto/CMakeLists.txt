# It is compiled in, so programs that link the SDK do without it.
find_path(BATON_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# The formats of records, offsets and views. Free of Protobuf, so that the core compiles quickly.
baton_library(baton_proto
  FOLDERS .
  MAY_INCLUDE base proto
  LINKS baton_base
  USES ZLIB::ZLIB Snappy::snappy PkgConfig::baton_lz4 PkgConfig::baton_zstd PkgConfig::baton_isal)
target_include_directories(baton_proto SYSTEM PRIVATE ${BATON_XXHASH_INCLUDE_DIR})

# The public gRPC API.
file(GLOB api_files CONFIGURE_DEPENDS baton/v1/*.proto)
baton_protobuf(baton_api ROOT ${CMAKE_CURRENT_SOURCE_DIR} FILES ${api_files})

if(BATON_BUILD_SERVER)
  baton_protobuf(baton_health
    ROOT ${CMAKE_CURRENT_SOURCE_DIR} FILES ${CMAKE_CURRENT_SOURCE_DIR}/grpc/health/v1/health.proto)

  # What the daemon stores as Protobuf.
  file(GLOB stored_files CONFIGURE_DEPENDS baton/stored/*.proto)
  baton_protobuf(baton_stored ROOT ${CMAKE_CURRENT_SOURCE_DIR} FILES ${stored_files})

  # What nodes say to each other.
  file(GLOB peer_files CONFIGURE_DEPENDS baton/peer/*.proto)
  baton_protobuf(baton_peer ROOT ${CMAKE_CURRENT_SOURCE_DIR} FILES ${peer_files} LINKS baton_api)

  # What the daemon says to etcd.
  baton_protobuf(baton_etcd_api ROOT ${CMAKE_CURRENT_SOURCE_DIR} FILES ${CMAKE_CURRENT_SOURCE_DIR}/etcd/etcd.proto)

  # Records as the CLI and the HTTP API read and write them.
  baton_library(baton_json
    FOLDERS json
    MAY_INCLUDE base proto
    LINKS baton_proto nlohmann_json::nlohmann_json)

  # The messages of Kafka's wire protocol.
  baton_library(baton_kafka_protocol
    FOLDERS kafka
    MAY_INCLUDE base proto
    LINKS baton_proto)
endif()
