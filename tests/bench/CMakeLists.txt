add_executable(bench-holder holder.c)
add_executable(bench-events events.c workload.c)
target_link_libraries(bench-events PRIVATE scheduler m)
add_executable(bench-flood flood.c workload.c)
target_link_libraries(bench-flood PRIVATE cli PkgConfig::glib m)
add_executable(bench-history history.c workload.c)
target_link_libraries(bench-history PRIVATE scheduler m)
set_target_properties(bench-holder bench-events bench-flood bench-history PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
