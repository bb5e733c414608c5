add_library(fake_libcuda SHARED control.c machine.c process.c)
set_target_properties(fake_libcuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
target_link_libraries(fake_libcuda PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

add_library(fake_libnvml SHARED machine.c nvml.c)
set_target_properties(fake_libnvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1)
target_link_libraries(fake_libnvml PRIVATE ${CMAKE_DL_LIBS})
