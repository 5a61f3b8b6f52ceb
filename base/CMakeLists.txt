# What every layer needs and is no format: errors, ids, text, time, credentials and access rules. include/ is a part
# of the SDK's public headers.
baton_library(baton_base
  FOLDERS .
  MAY_INCLUDE base
  LINKS fmt::fmt Threads::Threads
  USES OpenSSL::Crypto)
target_include_directories(baton_base PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

if(BATON_BUILD_SERVER)
  # Threads, the log and metrics, which the SDK does not need.
  baton_library(baton_base_server
    FOLDERS server
    MAY_INCLUDE base
    LINKS baton_base
    USES spdlog::spdlog prometheus-cpp::core)
endif()
