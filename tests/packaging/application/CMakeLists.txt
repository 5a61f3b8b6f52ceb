# A user's project, which the tests copy out of the tree. With BATON_GIT_URL it fetches Baton; without, it
# finds an installed one.
cmake_minimum_required(VERSION 3.25)
project(Application LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
# Stricter than Baton's own code would pass.
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror)

if(BATON_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(Baton GIT_REPOSITORY ${BATON_GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(Baton)
else()
  find_package(Baton ${BATON_WANTED_VERSION} REQUIRED)
  file(GENERATE OUTPUT batond-path CONTENT $<TARGET_FILE:Baton::batond>)
endif()

file(CONFIGURE OUTPUT isolation.cc CONTENT [[
static_assert(__cplusplus == 202002L, "Baton must not raise the language standard");
#if __has_include(<client/errors.h>) || __has_include(<baton/v1/broker.pb.h>)
#error "Baton's private headers must not be on the include path"
#endif
]])

add_executable(application main.cc ${PROJECT_BINARY_DIR}/isolation.cc)
target_link_libraries(application PRIVATE Baton::client Baton::testing)
file(GENERATE OUTPUT compile-options CONTENT "$<TARGET_PROPERTY:application,COMPILE_OPTIONS>")
