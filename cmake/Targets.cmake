# The build tree has the layout of an installation: commands in bin/, and the programs that only
# Sublet runs in libexec/sublet/.
set(HELPER_DIR libexec/sublet)

# sublet_library(NAME SOURCE...): a library of the current folder. The repository's root is on no
# include path, so "folder/header.h" is found only by targets that link a library of that folder.
function(sublet_library name)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  set(view ${PROJECT_BINARY_DIR}/include/${folder})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/${folder} SYMBOLIC)
  add_library(${name} STATIC ${ARGN})
  target_include_directories(${name} PUBLIC ${view})
endfunction()

# sublet_schema(LIBRARY FILE.proto...): compiles schemas into a library of the current folder.
function(sublet_schema library)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  set(out ${PROJECT_BINARY_DIR}/generated/${folder})
  file(MAKE_DIRECTORY ${out})
  foreach(schema ${ARGN})
    string(REPLACE ".proto" ".pb-c" stem ${out}/${folder}/${schema})
    add_custom_command(
      OUTPUT ${stem}.c ${stem}.h
      COMMAND ${PROTOC_C} -I${PROJECT_SOURCE_DIR} --c_out=${out} ${PROJECT_SOURCE_DIR}/${folder}/${schema}
      DEPENDS ${ARGN})
    target_sources(${library} PRIVATE ${stem}.c)
  endforeach()
  target_include_directories(${library} SYSTEM PUBLIC ${out})
endfunction()

# sublet_program(NAME bin|${HELPER_DIR} SOURCES ... LIBRARIES ...)
function(sublet_program name destination)
  cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${destination})
  install(TARGETS ${name} DESTINATION ${destination})
  if(destination STREQUAL bin)
    set_property(GLOBAL APPEND PROPERTY SUBLET_COMMANDS ${name})
  endif()
endfunction()

# sublet_link_statically(PROGRAM...): for programs that ask no name service, and whose start users
# wait for. libevent has a resolver too, which they never call and which cannot be linked that way.
function(sublet_link_statically)
  foreach(program ${ARGN})
    target_link_options(${program} PRIVATE -static-pie)
    foreach(symbol getaddrinfo freeaddrinfo getprotobynumber getservbyname)
      target_link_options(${program} PRIVATE LINKER:--defsym=${symbol}=abort)
    endforeach()
  endforeach()
endfunction()
