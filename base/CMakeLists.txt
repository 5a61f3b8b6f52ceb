# What every layer needs and is no format: errors, ids, text, time, credentials and access rules. include/ is a part
# of the SDK's public headers.
baton_library(baton_base
  FOLDERS .
  MAY_INCLUDE base
  LINKS fmt::fmt Threads::Threads
  USES OpenSSL::Crypto absl::strings)
target_include_directories(baton_base PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

# It is compiled in, so programs that link the SDK do without it.
find_path(BATON_UTFCPP_INCLUDE_DIR utf8.h PATH_SUFFIXES utf8cpp REQUIRED)
target_include_directories(baton_base SYSTEM PRIVATE ${BATON_UTFCPP_INCLUDE_DIR})

if(BATON_BUILD_SERVER)
  # Threads, the log and metrics, which the SDK does not need.
  baton_library(baton_base_server
    FOLDERS server
    MAY_INCLUDE base
    LINKS baton_base
    USES spdlog::spdlog prometheus-cpp::core nlohmann_json::nlohmann_json)
endif()
