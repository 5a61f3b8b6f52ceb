# The workloads that `baton bench` and tools/bench share.
baton_library(baton_load
  FOLDERS load
  MAY_INCLUDE base proto tools/load
  LINKS baton_client baton_proto)

# The command-line client. All but main() is a library, so that tests can reach its parts.
baton_library(baton_cli
  FOLDERS cli
  MAY_INCLUDE base proto tools
  LINKS baton_client baton_load baton_proto
  USES baton_json CLI11::CLI11 protobuf::libprotobuf absl::time PkgConfig::baton_re2)
set_source_files_properties(cli/command_line.cc PROPERTIES COMPILE_DEFINITIONS BATON_VERSION="${PROJECT_VERSION}")

add_executable(baton cli/main.cc)
target_link_libraries(baton PRIVATE baton_cli)

# What tools/bench runs. They are built with the tests, and otherwise only when named.
function(baton_benchmark name sources)
  file(GLOB files CONFIGURE_DEPENDS benchmarks/${sources})
  add_executable(${name}_benchmark ${files})
  target_link_libraries(${name}_benchmark PRIVATE ${ARGN})
  if(NOT BATON_BUILD_TESTS)
    set_target_properties(${name}_benchmark PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

baton_benchmark(parallel_consumer parallel_consumer.cc baton_testing baton_proto)
baton_benchmark(queue queue.cc baton_testing baton_proto)
baton_benchmark(quota quota.cc baton_testing baton_load)
baton_benchmark(views views.cc baton_testing baton_proto)
baton_benchmark(rebalance rebalance/*.cc baton_testing baton_assignors baton_proto)

# The programs themselves do without librdkafka.
pkg_check_modules(rdkafka QUIET IMPORTED_TARGET rdkafka)
if(rdkafka_FOUND)
  baton_benchmark(load load/*.cc baton_load PkgConfig::rdkafka PkgConfig::baton_httplib)
elseif(BATON_BUILD_TESTS)
  message(FATAL_ERROR "The tests need librdkafka's development files")
endif()
