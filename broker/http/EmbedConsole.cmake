# Compiles the files of console/ into baton_http_door. index.html is served as /, and the others under /console/.
# The API's description goes with them.
set(type.css "text/css; charset=utf-8")
set(type.html "text/html; charset=utf-8")
set(type.js "text/javascript; charset=utf-8")
set(type.json "application/json")
set(type.svg "image/svg+xml")

file(GLOB files CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/console/* ${CMAKE_CURRENT_LIST_DIR}/openapi.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
set(console_files "")
foreach(file IN LISTS files)
  cmake_path(GET file FILENAME name)
  cmake_path(GET file EXTENSION extension)
  string(REPLACE "/console/index.html" "/" path "/console/${name}")
  string(REPLACE "/console/openapi.json" "/v1/openapi.json" path ${path})
  file(READ ${file} text)
  string(APPEND console_files "  add(\"${path}\", \"${type${extension}}\", R\"console(${text})console\");\n")
endforeach()

configure_file(${CMAKE_CURRENT_LIST_DIR}/console_files.cc.in console_files.cc @ONLY)
target_sources(baton_http_door PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/console_files.cc)
