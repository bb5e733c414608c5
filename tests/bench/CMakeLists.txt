add_executable(bench-holder holder.c)
add_executable(bench-events events.c workload.c)
target_link_libraries(bench-events PRIVATE scheduler m)
add_executable(bench-flood flood.c workload.c)
target_link_libraries(bench-flood PRIVATE cli PkgConfig::glib m)
set_target_properties(bench-holder bench-events bench-flood PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
