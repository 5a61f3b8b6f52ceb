add_executable(crashing_consumer crashing_consumer/main.cc)
set_target_properties(crashing_consumer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_compile_options(crashing_consumer PRIVATE -O0)
target_link_libraries(crashing_consumer PRIVATE Baton::client SQLite::SQLite3)

baton_test_suite(examples LINKS Baton::client SQLite::SQLite3 NEEDS batond examples crashing_consumer)
