# The command-line client. All but main() is a library, so that tests can reach its parts.
baton_library(baton_cli
  FOLDERS cli
  MAY_INCLUDE proto tools
  LINKS baton_client baton_proto
  USES CLI11::CLI11 nlohmann_json::nlohmann_json Boost::headers)
set_source_files_properties(cli/command_line.cc PROPERTIES COMPILE_DEFINITIONS BATON_VERSION="${PROJECT_VERSION}")

add_executable(baton cli/main.cc)
target_link_libraries(baton PRIVATE baton_cli)
