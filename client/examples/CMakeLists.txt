# Each source file is one program in build/examples. They are C++20, which is all that the SDK asks for.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

add_custom_target(examples)
file(GLOB sources CONFIGURE_DEPENDS *.cc)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(example_${name} ${source})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(example_${name} PRIVATE Baton::client)
  add_dependencies(examples example_${name})
endforeach()

target_link_libraries(example_exactly_once PRIVATE SQLite::SQLite3)
