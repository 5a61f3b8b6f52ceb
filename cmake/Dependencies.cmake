# Every library comes from the system; tools/packages.txt names Debian's packages.

macro(baton_find_package)
  find_package(${ARGN} REQUIRED)
endmacro()

macro(baton_find_module prefix module)
  pkg_check_modules(${prefix} REQUIRED IMPORTED_TARGET ${module})
endmacro()

include(${CMAKE_CURRENT_LIST_DIR}/SdkDependencies.cmake)

if(BATON_BUILD_SERVER)
  find_package(Boost 1.81 CONFIG REQUIRED)
  find_package(RocksDB CONFIG REQUIRED)
  find_package(CLI11 CONFIG REQUIRED)
  find_package(spdlog CONFIG REQUIRED)
  find_package(tomlplusplus CONFIG REQUIRED)
  find_package(nlohmann_json CONFIG REQUIRED)
  find_package(prometheus-cpp CONFIG REQUIRED)
  baton_find_module(baton_cjose cjose)
  baton_find_module(baton_httplib cpp-httplib)
endif()

if(BATON_BUILD_TESTS)
  find_package(Catch2 CONFIG REQUIRED)
  find_package(rapidcheck CONFIG REQUIRED)
  find_package(SQLite3 REQUIRED)
endif()
