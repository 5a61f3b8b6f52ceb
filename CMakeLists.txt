cmake_minimum_required(VERSION 3.25)
project(Baton VERSION 0.2.0 DESCRIPTION "A log broker whose consumer groups never stop" LANGUAGES C CXX)

option(BATON_BUILD_SERVER "Build batond and the CLI, not only the SDK" ${PROJECT_IS_TOP_LEVEL})
option(BATON_INSTALL "Let cmake --install install Baton" ${PROJECT_IS_TOP_LEVEL})
option(BATON_BUILD_TESTS "Build the tests" OFF)
option(BATON_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
set(BATON_SANITIZERS "" CACHE STRING "A value for -fsanitize=, such as address,undefined")

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(proto)
add_subdirectory(coordinator/assignors)
add_subdirectory(client)

if(BATON_BUILD_SERVER)
  add_subdirectory(storage)
  add_subdirectory(coordinator)
  add_subdirectory(broker)
  add_subdirectory(tools)
  add_executable(Baton::batond ALIAS batond)
  add_executable(Baton::baton ALIAS baton)
endif()

if(BATON_INSTALL)
  include(cmake/Install.cmake)
endif()

if(BATON_INSTALL AND BATON_BUILD_SERVER AND PROJECT_IS_TOP_LEVEL)
  include(cmake/Package.cmake)
endif()

if(BATON_BUILD_TESTS)
  enable_testing()
  add_subdirectory(client/examples)
  add_subdirectory(tests)
endif()
