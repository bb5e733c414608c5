sublet_library(checkpoint
  checkpoint.c criu.c criu_files.c user_rights.c
  binding/memory_placement.c binding/memory_policy.c binding/placement.c binding/relocation.c
  binding/stale_cpus.c
  examine/carried_files.c examine/examine.c examine/held_file.c examine/refusals.c
  examine/stamps.c examine/system_v.c
  gpu/cuda.c gpu/gpu_files.c
  image/image.c image/image_transfer.c image/inheritance.c image/pages.c image/private_folders.c
  process/clocks.c process/mappings.c process/pid_list.c process/process_stat.c
  process/process_variables.c process/puppet.c process/record_locks.c process/timers.c
  sockets/connections.c sockets/loose_sockets.c sockets/sssd.c sockets/tcp_ends.c)
sublet_schema(checkpoint criu_files.proto cuda.proto manifest.proto placement.proto)
target_include_directories(checkpoint SYSTEM PRIVATE ${CRIU_INCLUDE_DIR})
target_link_libraries(checkpoint PUBLIC ${CRIU_ARCHIVE} common PRIVATE ${CAP_ARCHIVE} ${XXHASH_ARCHIVE})

# What the preload library uses too. It needs only libc, and none of its names may meet CRIU's.
add_library(image-io STATIC
  image/block_sum.c image/block_sum_avx2.c image/disk_queue.c image/disk_stream.c)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set_source_files_properties(image/block_sum_avx2.c PROPERTIES COMPILE_OPTIONS "-mavx2;-O3")
endif()
target_link_libraries(checkpoint PRIVATE image-io)

add_library(criu-preload MODULE
  preload/carried.c preload/crew.c preload/detach.c preload/fill.c preload/orphans.c
  preload/pages.c preload/premap.c preload/privileges.c)
target_link_libraries(criu-preload PRIVATE image-io)
set_target_properties(image-io criu-preload PROPERTIES C_VISIBILITY_PRESET hidden)
set_target_properties(criu-preload PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${HELPER_DIR})
install(TARGETS criu-preload DESTINATION ${HELPER_DIR})

foreach(subject socket gpu)
  add_library(criu-${subject}s MODULE preload/${subject}_plugin.c)
  target_include_directories(criu-${subject}s SYSTEM PRIVATE ${CRIU_INCLUDE_DIR})
  set_target_properties(criu-${subject}s PROPERTIES PREFIX "" OUTPUT_NAME ${subject}s
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${HELPER_DIR}/criu-plugins)
  install(TARGETS criu-${subject}s DESTINATION ${HELPER_DIR}/criu-plugins)
endforeach()

sublet_program(sublet-cuda ${HELPER_DIR}
  SOURCES gpu/cuda_driver.c gpu/cuda_main.c LIBRARIES checkpoint ${CMAKE_DL_LIBS})

configure_file(${CRIU_PROGRAM} ${PROJECT_BINARY_DIR}/${HELPER_DIR}/criu COPYONLY)
install(PROGRAMS ${CRIU_PROGRAM} DESTINATION ${HELPER_DIR})
