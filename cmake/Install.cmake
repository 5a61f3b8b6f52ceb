# What `cmake --install` puts in place, as the components `sdk` and `programs`. No installed file names the
# prefix, so the tree can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Baton)
set(staging_dir ${PROJECT_BINARY_DIR}/package)

# Libraries built with a sanitizer work only in a program that has it too.
if(BATON_SANITIZERS)
  set(sanitizer_flag -fsanitize=${BATON_SANITIZERS})
  target_compile_options(baton_client INTERFACE $<INSTALL_INTERFACE:${sanitizer_flag}>)
  target_link_options(baton_client INTERFACE $<INSTALL_INTERFACE:${sanitizer_flag}>)
endif()

set_target_properties(baton_client PROPERTIES EXPORT_NAME client)
set_target_properties(baton_testing PROPERTIES EXPORT_NAME testing)
install(TARGETS baton_client baton_testing baton_assignors baton_api baton_proto baton_base baton_harness
  EXPORT BatonSdk
  COMPONENT sdk
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY client/include/baton base/include/baton DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} COMPONENT sdk)
install(EXPORT BatonSdk NAMESPACE Baton:: DESTINATION ${package_dir} COMPONENT sdk)

# A program that was written for one release builds with every later one.
write_basic_package_version_file(${staging_dir}/BatonConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/BatonConfig.cmake cmake/SdkDependencies.cmake ${staging_dir}/BatonConfigVersion.cmake
  DESTINATION ${package_dir}
  COMPONENT sdk)

cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX
  BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig OUTPUT_VARIABLE pc_to_prefix)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR
  BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE prefix_to_include)
list(JOIN baton_pkg_config_modules " " pc_requires)
foreach(module IN ITEMS baton baton-testing)
  configure_file(cmake/${module}.pc.in ${staging_dir}/${module}.pc @ONLY)
  install(FILES ${staging_dir}/${module}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT sdk)
endforeach()

if(BATON_BUILD_SERVER)
  install(TARGETS batond baton EXPORT BatonPrograms COMPONENT programs)
  install(EXPORT BatonPrograms NAMESPACE Baton:: DESTINATION ${package_dir} COMPONENT programs)
endif()
