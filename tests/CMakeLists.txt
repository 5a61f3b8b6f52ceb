include(Catch)

# Helpers for every suite.
baton_library(baton_test_support
  FOLDERS support
  MAY_INCLUDE base proto client/testing/harness tests
  LINKS baton_base_server baton_proto Catch2::Catch2
  USES baton_harness)
target_compile_options(baton_test_support PRIVATE -O0)
# A program that links this file leaves the machine's network, so only those that use it may get it.
set_source_files_properties(support/network.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# For suites that send single Kafka requests.
baton_library(baton_kafka_test_support
  FOLDERS support/kafka
  MAY_INCLUDE base proto tests
  LINKS baton_kafka_protocol baton_test_support
  USES OpenSSL::SSL)
target_compile_options(baton_kafka_test_support PRIVATE -O0)

# For suites that use the SDK.
baton_library(baton_sdk_test_support
  FOLDERS support/sdk
  MAY_INCLUDE base proto tests
  LINKS Baton::client baton_test_support)
target_compile_options(baton_sdk_test_support PRIVATE -O0)

# For suites that run a coordinator without a broker.
baton_library(baton_coordinator_test_support
  FOLDERS support/coordinator
  MAY_INCLUDE base proto coordinator tests
  LINKS baton_coordinator baton_test_support)
target_compile_options(baton_coordinator_test_support PRIVATE -O0)

# For suites that keep logs on a simulated disk.
baton_library(baton_storage_test_support
  FOLDERS support/storage
  MAY_INCLUDE base proto storage tests
  LINKS baton_storage)

# For WallClock. It is loaded before any sanitizer's runtime, so it must not need one.
add_library(clock_shim MODULE support/clock_shim/shim.cc)
target_compile_options(clock_shim PRIVATE -fno-sanitize=all)
target_link_options(clock_shim PRIVATE -fno-sanitize=all)

# baton_test_suite(<name> LINKS <target>... [NEEDS <program>...])
#
# Builds the calling folder's sources into <name>_tests and registers each test case with CTest.
function(baton_test_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LINKS;NEEDS")
  file(GLOB files CONFIGURE_DEPENDS *.cc)
  add_executable(${name}_tests ${files})
  set_target_properties(${name}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  # Optimising assertions triples the time to compile them and gains nothing.
  target_compile_options(${name}_tests PRIVATE -O0)
  target_link_libraries(${name}_tests PRIVATE ${arg_LINKS} baton_test_support Catch2::Catch2WithMain)
  if(arg_NEEDS)
    add_dependencies(${name}_tests ${arg_NEEDS})
  endif()
  catch_discover_tests(${name}_tests
    TEST_PREFIX "${name}:"
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    PROPERTIES TIMEOUT 600 SKIP_REGULAR_EXPRESSION "SKIPPED:.this.test.needs")
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
