sublet_library(checkpoint
  carried_files.c
  checkpoint.c
  clocks.c
  connections.c
  criu.c
  criu_files.c
  cuda.c
  examine.c
  gpu_files.c
  held_file.c
  image.c
  image_transfer.c
  inheritance.c
  loose_sockets.c
  mappings.c
  memory_placement.c
  memory_policy.c
  pages.c
  pid_list.c
  placement.c
  private_folders.c
  process_stat.c
  process_variables.c
  puppet.c
  record_locks.c
  refusals.c
  relocation.c
  sssd.c
  stale_cpus.c
  stamps.c
  system_v.c
  tcp_ends.c
  timers.c
  user_rights.c
)
sublet_schema(checkpoint criu_files.proto cuda.proto manifest.proto placement.proto)
target_include_directories(checkpoint SYSTEM PRIVATE ${CRIU_INCLUDE_DIR})
target_link_libraries(checkpoint PUBLIC ${CRIU_ARCHIVE} common PRIVATE ${CAP_ARCHIVE} ${XXHASH_ARCHIVE})

# What the preload library uses too. It needs only libc, and none of its names may meet CRIU's.
add_library(image-io STATIC block_sum.c block_sum_avx2.c disk_queue.c disk_stream.c)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set_source_files_properties(block_sum_avx2.c PROPERTIES COMPILE_OPTIONS "-mavx2;-O3")
endif()
target_link_libraries(checkpoint PRIVATE image-io)

add_library(criu-preload MODULE preload.c preload_crew.c preload_fill.c preload_pages.c preload_premap.c)
target_link_libraries(criu-preload PRIVATE image-io)
set_target_properties(image-io criu-preload PROPERTIES C_VISIBILITY_PRESET hidden)
set_target_properties(criu-preload PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${HELPER_DIR})
install(TARGETS criu-preload DESTINATION ${HELPER_DIR})
target_sources(criu-preload PRIVATE carried_preload.c orphans_preload.c)

add_library(criu-sockets MODULE socket_plugin.c)
target_include_directories(criu-sockets SYSTEM PRIVATE ${CRIU_INCLUDE_DIR})
set_target_properties(criu-sockets PROPERTIES PREFIX "" OUTPUT_NAME sockets
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${HELPER_DIR}/criu-plugins)
install(TARGETS criu-sockets DESTINATION ${HELPER_DIR}/criu-plugins)

add_library(criu-gpus MODULE gpu_plugin.c)
target_include_directories(criu-gpus SYSTEM PRIVATE ${CRIU_INCLUDE_DIR})
set_target_properties(criu-gpus PROPERTIES PREFIX "" OUTPUT_NAME gpus
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${HELPER_DIR}/criu-plugins)
install(TARGETS criu-gpus DESTINATION ${HELPER_DIR}/criu-plugins)

sublet_program(sublet-cuda ${HELPER_DIR}
  SOURCES cuda_driver.c cuda_main.c LIBRARIES checkpoint ${CMAKE_DL_LIBS})

configure_file(${CRIU_PROGRAM} ${PROJECT_BINARY_DIR}/${HELPER_DIR}/criu COPYONLY)
install(PROGRAMS ${CRIU_PROGRAM} DESTINATION ${HELPER_DIR})
