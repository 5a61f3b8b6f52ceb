# The SDK. Only include/ is meant for applications.
baton_library(baton_client
  FOLDERS . include/baton net producer admin consumer queues threads
  MAY_INCLUDE base proto coordinator/assignors client
  USES baton_proto baton_api baton_assignors gRPC::grpc++ OpenSSL::Crypto PkgConfig::baton_re2)
add_library(Baton::client ALIAS baton_client)
target_compile_features(baton_client PUBLIC cxx_std_20)
set(public_headers
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/base/include>)
target_include_directories(baton_client PUBLIC ${public_headers})

# <baton/testing.h>, and the part of it that Baton's own test fixtures use too.
baton_library(baton_harness FOLDERS testing/harness MAY_INCLUDE client/testing/harness)
baton_library(baton_testing
  FOLDERS testing
  MAY_INCLUDE base proto client
  LINKS baton_client
  USES baton_harness baton_proto)
add_library(Baton::testing ALIAS baton_testing)

# An enclosing project sees the public headers alone, and as it would installed ones: without warnings.
if(NOT PROJECT_IS_TOP_LEVEL)
  set_target_properties(baton_client baton_testing PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${public_headers}"
    SYSTEM ON)
endif()
