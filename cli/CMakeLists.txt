# What the commands share. Like common, it needs nothing but libc.
sublet_library(cli connection.c)
target_link_libraries(cli PUBLIC common)

add_subdirectory(sublet)
