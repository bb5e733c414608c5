# The layout and binding of steps. The agent is static, so this needs nothing but libc. Its headers
# are found through the executor's view of the tree, which a library of a subfolder would not get.
add_library(steps STATIC
  binding_cpus.c binding_enter.c binding_plan.c binding_text.c demand.c ledger.c placement.c)
target_include_directories(steps PUBLIC ${PROJECT_BINARY_DIR}/include/executor)
target_link_libraries(steps PUBLIC common)
