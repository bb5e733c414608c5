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
    add_test(NAME ${folder}_${stem} COMMAND ${folder}_${stem})
  endforeach()
endforeach()
