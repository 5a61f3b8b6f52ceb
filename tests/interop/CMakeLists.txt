add_executable(sdk_driver drivers/sdk/main.cc)
set_target_properties(sdk_driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_compile_options(sdk_driver PRIVATE -O0)
target_link_libraries(sdk_driver PRIVATE Baton::client fmt::fmt)

baton_test_suite(interop LINKS baton_sdk_test_support baton_kafka_test_support baton_harness NEEDS baton batond sdk_driver example_transfers)
target_compile_definitions(interop_tests PRIVATE
  BATON_SDK_DRIVER="$<TARGET_FILE:sdk_driver>"
  BATON_TRANSFERS_EXAMPLE="$<TARGET_FILE:example_transfers>")
