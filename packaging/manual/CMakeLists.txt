# A man page and a bash completion for each command in bin/, made from its --help.
get_property(commands GLOBAL PROPERTY SUBLET_COMMANDS)
list(SORT commands)
set(share ${PROJECT_BINARY_DIR}/share)

add_custom_command(
  OUTPUT ${share}/man/man1/sublet.1
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/generate ${PROJECT_BINARY_DIR} ${PROJECT_VERSION} ${commands}
  DEPENDS generate help.awk page.awk table.awk completion.bash sublet-sim ${commands}
  COMMENT "Generating man pages and completions")
add_custom_target(manual ALL DEPENDS ${share}/man/man1/sublet.1)

install(DIRECTORY ${share}/man ${share}/bash-completion DESTINATION share)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION share/doc/sublet)
