# Helpers that keep each folder's CMakeLists.txt to a few lines.

# Fails if one of `files` includes a project header from outside the `allowed` folders.
function(_baton_check_includes target files allowed)
  list(JOIN allowed "|" allowed_pattern)
  foreach(file IN LISTS files)
    file(STRINGS ${file} includes REGEX "^#include \"(base|proto|storage|coordinator|broker|client|tools|tests)/")
    list(FILTER includes EXCLUDE REGEX "^#include \"(${allowed_pattern})/")
    if(includes)
      message(FATAL_ERROR "${file} has ${includes}, but ${target} may use only: ${allowed}")
    endif()
    file(STRINGS ${file} includes REGEX "^#include .baton/types\\.h")
    cmake_path(RELATIVE_PATH file BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    if(includes AND file MATCHES "^(proto|storage|coordinator|broker)/")
      message(FATAL_ERROR "${file} must include base/ids.h instead of baton/types.h")
    endif()
  endforeach()
endfunction()

# Under CMAKE_UNITY_BUILD, this many files of a target are compiled as one unit. Most of a file's compile time goes
# on headers and templates that its neighbours use too. So names must differ within a target, even private ones.
# More files would take more than 2 GB of memory.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 45)
# That is how Baton is tested, so it is also how a plain `cmake` and other projects build it.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()

# baton_library(<name> FOLDERS <folder>... MAY_INCLUDE <top folder>... [LINKS <target>...] [USES <target>...])
#
# A static library of every source file in FOLDERS, except main.cc. Its headers may show what it LINKS;
# what it USES stays in its source files.
function(baton_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;MAY_INCLUDE;LINKS;USES")
  set(files "")
  foreach(folder IN LISTS arg_FOLDERS)
    file(GLOB found CONFIGURE_DEPENDS ${folder}/*.cc ${folder}/*.h)
    list(APPEND files ${found})
  endforeach()
  _baton_check_includes(${name} "${files}" "${arg_MAY_INCLUDE}")
  list(FILTER files EXCLUDE REGEX "/main\\.cc$")

  add_library(${name} STATIC ${files})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_libraries(${name} PUBLIC ${arg_LINKS} PRIVATE ${arg_USES})
endfunction()

# Runs protoc and compiles nothing, which is all that tools/lint needs.
add_custom_target(baton_generated_sources)

# baton_protobuf(<name> ROOT <import folder> FILES <.proto>... [GRPC] [LINKS <target>...])
#
# A static library of the messages in FILES or, with GRPC, of their services.
function(baton_protobuf name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "GRPC" "ROOT" "FILES;LINKS")
  set(out ${PROJECT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${out})
  if(arg_GRPC)
    set(suffix .grpc.pb)
    set(generator --grpc_out=${out} --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
  else()
    set(suffix .pb)
    set(generator --cpp_out=${out})
  endif()

  set(generated "")
  foreach(file IN LISTS arg_FILES)
    file(RELATIVE_PATH stem ${arg_ROOT} ${file})
    string(REGEX REPLACE "\\.proto$" "" stem ${stem})
    add_custom_command(
      OUTPUT ${out}/${stem}${suffix}.cc ${out}/${stem}${suffix}.h
      COMMAND protobuf::protoc -I ${arg_ROOT} ${generator} ${file}
      DEPENDS ${arg_FILES})
    list(APPEND generated ${out}/${stem}${suffix}.cc)
  endforeach()

  add_custom_target(${name}_sources DEPENDS ${generated})
  add_dependencies(baton_generated_sources ${name}_sources)

  add_library(${name} STATIC ${generated})
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)
  add_dependencies(${name} ${name}_sources)
  target_compile_options(${name} PRIVATE -w)
  target_include_directories(${name} SYSTEM PUBLIC $<BUILD_INTERFACE:${out}>)
  target_link_libraries(${name} PUBLIC protobuf::libprotobuf ${arg_LINKS})
endfunction()
