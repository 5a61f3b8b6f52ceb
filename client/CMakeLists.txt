# The SDK. Only include/ is meant for applications.
baton_library(baton_client
  FOLDERS . include/baton net producer admin consumer threads
  MAY_INCLUDE proto coordinator/assignors client
  USES baton_proto baton_api $<TARGET_NAME_IF_EXISTS:baton_assignors> gRPC::grpc++ PkgConfig::baton_re2)
add_library(Baton::client ALIAS baton_client)
target_compile_features(baton_client PUBLIC cxx_std_20)
target_include_directories(baton_client PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/proto/include>)
