# One cmocka program for each FOLDER/*_test.c, linked with that folder's library and with the
# other sources beside it, which are shared fixtures.
foreach(folder common partitions scheduler checkpoint executor cli)
  file(GLOB tests CONFIGURE_DEPENDS ${folder}/*_test.c)
  file(GLOB fixtures CONFIGURE_DEPENDS ${folder}/*.c)
  list(FILTER fixtures EXCLUDE REGEX "_test\\.c$")
  foreach(source ${tests})
    cmake_path(GET source STEM stem)
    add_executable(${folder}_${stem} ${source} ${fixtures})
    target_link_libraries(${folder}_${stem} PRIVATE ${folder} PkgConfig::cmocka)
    if(stem MATCHES "^wireup_")
      target_link_libraries(${folder}_${stem} PRIVATE wireup)
    endif()
    add_test(NAME ${folder}_${stem} COMMAND ${folder}_${stem})
  endforeach()
endforeach()

add_library(fake_nvml MODULE executor/fake_nvml/library.c)
add_dependencies(executor_devices_test fake_nvml)
target_compile_definitions(executor_devices_test PRIVATE
  FAKE_NVML_LIBRARY="$<TARGET_FILE:fake_nvml>"
  FAKE_NVML_PROC="${CMAKE_CURRENT_SOURCE_DIR}/executor/fake_nvml/proc")
