# Baton itself uses no generated stubs. This suite does, as a user in any language would.
set(api ${PROJECT_SOURCE_DIR}/proto/baton/v1)
baton_protobuf(baton_api_services GRPC
  ROOT ${PROJECT_SOURCE_DIR}/proto
  FILES ${api}/broker.proto ${api}/groups.proto ${api}/topics.proto
  LINKS baton_api gRPC::grpc++)
target_compile_options(baton_api_services PRIVATE -O0)

baton_test_suite(daemon LINKS baton_settings baton_api_services baton_health NEEDS batond)
