# find_package(Baton) gives Baton::client and Baton::testing; and Baton::batond and Baton::baton, the
# programs, where they are installed.

include(CMakeFindDependencyMacro)

macro(baton_find_package)
  find_dependency(${ARGN})
endmacro()

macro(baton_find_module prefix module)
  pkg_check_modules(${prefix} QUIET IMPORTED_TARGET ${module})
  if(NOT ${prefix}_FOUND)
    set(Baton_NOT_FOUND_MESSAGE "Baton needs ${module}, which pkg-config cannot find.")
    set(Baton_FOUND FALSE)
    return()
  endif()
endmacro()

set(Baton_FOUND TRUE)
include("${CMAKE_CURRENT_LIST_DIR}/SdkDependencies.cmake")
if(Baton_FOUND)
  include("${CMAKE_CURRENT_LIST_DIR}/BatonSdk.cmake")
  include("${CMAKE_CURRENT_LIST_DIR}/BatonPrograms.cmake" OPTIONAL)
endif()
