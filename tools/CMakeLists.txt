# The command-line client. All but main() is a library, so that tests can reach its parts.
baton_library(baton_cli
  FOLDERS cli
  MAY_INCLUDE proto tools
  LINKS baton_client baton_proto
  USES CLI11::CLI11 nlohmann_json::nlohmann_json Boost::headers)
set_source_files_properties(cli/command_line.cc PROPERTIES COMPILE_DEFINITIONS BATON_VERSION="${PROJECT_VERSION}")

add_executable(baton cli/main.cc)
target_link_libraries(baton PRIVATE baton_cli)

# What tools/bench runs. They are built with the tests, and otherwise only when named.
add_executable(parallel_consumer_benchmark benchmarks/parallel_consumer.cc)
file(GLOB rebalance_files CONFIGURE_DEPENDS benchmarks/rebalance/*.cc)
add_executable(rebalance_benchmark ${rebalance_files})
foreach(benchmark IN ITEMS parallel_consumer_benchmark rebalance_benchmark)
  target_link_libraries(${benchmark} PRIVATE baton_testing baton_assignors baton_proto)
  if(NOT BATON_BUILD_TESTS)
    set_target_properties(${benchmark} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endforeach()
