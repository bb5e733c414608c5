cmake_minimum_required(VERSION 3.25)
project(sublet VERSION 0.1.0 LANGUAGES C)

set(CMAKE_C_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g -D_FORTIFY_SOURCE=2")

add_compile_definitions(_GNU_SOURCE SUBLET_VERSION="${PROJECT_VERSION}")
add_compile_options(
  -Wall -Wextra -Werror -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wundef -Wvla
  -Wno-unused-parameter -fstack-protector-strong -ffunction-sections -fdata-sections)
add_link_options(LINKER:--as-needed,--gc-sections,-z,relro,-z,now)

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

enable_testing()
foreach(folder common partitions scheduler checkpoint executor cli packaging/manual
               tests/unit tests/fake_cuda tests/bench)
  add_subdirectory(${folder})
endforeach()
