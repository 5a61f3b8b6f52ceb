# The command-line client. All but main() is a library, so that tests can reach its parts.
baton_library(baton_cli
  FOLDERS cli
  MAY_INCLUDE proto tools
  LINKS baton_client baton_proto
  USES CLI11::CLI11 nlohmann_json::nlohmann_json Boost::headers)
set_source_files_properties(cli/command_line.cc PROPERTIES COMPILE_DEFINITIONS BATON_VERSION="${PROJECT_VERSION}")

add_executable(baton cli/main.cc)
target_link_libraries(baton PRIVATE baton_cli)

# Built with the tests, and otherwise only when named.
add_executable(parallel_consumer_benchmark benchmarks/parallel_consumer.cc)
target_link_libraries(parallel_consumer_benchmark PRIVATE baton_client baton_proto)
if(NOT BATON_BUILD_TESTS)
  set_target_properties(parallel_consumer_benchmark PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
