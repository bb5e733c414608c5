# The agent's side, which needs only libc.
add_library(wireup_client STATIC client.c)
target_link_libraries(wireup_client PUBLIC executor_common)
