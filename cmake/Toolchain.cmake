# How Baton's own code is compiled. Nothing here reaches a project that only links the SDK.

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

  # Relative paths let every checkout share one cache.
  find_program(CCACHE ccache)
  if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
  endif()

  find_program(MOLD mold)
  if(MOLD)
    add_link_options(-fuse-ld=mold)
  endif()
endif()

# Designated initialisers leave members at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wnon-virtual-dtor -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC's -Wshadow also rejects a parameter named after a member; the other two misfire inside libstdc++ 12.
  add_compile_options(-Wno-shadow -Wshadow=local -Wno-restrict -Wno-maybe-uninitialized)
  # In a unity build, GCC takes every source file for a header.
  add_compile_options(-Wno-subobject-linkage)
endif()
if(BATON_WARNINGS_AS_ERRORS)
  add_compile_options(-Werror)
elseif(NOT PROJECT_IS_TOP_LEVEL)
  # The enclosing project's warning flags, which this folder inherits, are meant for its own code.
  add_compile_options(-w)
endif()

if(BATON_SANITIZERS)
  add_compile_options(-fsanitize=${BATON_SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${BATON_SANITIZERS})
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    add_compile_options(-Wno-tsan) # Asio uses fences.
  endif()
endif()
