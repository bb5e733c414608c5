# The agent's side, which needs only libc.
add_library(wireup_client STATIC client.c)
target_link_libraries(wireup_client PUBLIC executor_common)

# The parts of the server that need no libpmix.
add_library(wireup STATIC outlet.c pmi.c rank_map.c roster.c tcp_owner.c)
target_link_libraries(wireup PUBLIC wireup_client PkgConfig::glib)

# libpmix brings the shared libevent_core, so no other copy of libevent may be linked.
sublet_program(sublet-wireup ${HELPER_DIR}
  SOURCES gate.c mailbox.c main.c pmi_sockets.c pmix_facts.c pmix_host.c pmix_peers.c
          ${PROJECT_SOURCE_DIR}/common/link.c
  LIBRARIES wireup PkgConfig::pmix)
