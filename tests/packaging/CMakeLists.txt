baton_test_suite(packaging LINKS Baton::testing baton_sdk_test_support NEEDS baton batond packaging_broker_owner)

add_executable(packaging_broker_owner owner/main.cc)
set_target_properties(packaging_broker_owner PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_compile_options(packaging_broker_owner PRIVATE -O0)
target_link_libraries(packaging_broker_owner PRIVATE Baton::testing)

# Read at run time: paths that were compiled in would keep checkouts from sharing ccache's results.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/tests/packaging.properties @ONLY CONTENT [[
cmake=@CMAKE_COMMAND@
compiler=@CMAKE_CXX_COMPILER@
pkg-config=@PKG_CONFIG_EXECUTABLE@
source=@PROJECT_SOURCE_DIR@
libdir=@CMAKE_INSTALL_LIBDIR@
version=@PROJECT_VERSION@
]])

# Building the SDK afresh would use no sanitizer, and so test nothing new.
if(BATON_SANITIZERS)
  set_source_files_properties(fetch_content_test.cc PROPERTIES HEADER_FILE_ONLY ON)
endif()
