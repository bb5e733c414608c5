# `sublet sim`. main reads a trace and the owners, and sites prepares a site for each policy. replay
# feeds the core, attempts and machines stand in for the nodes, and figures and report sum up.
sublet_program(sublet-sim ${HELPER_DIR}
  SOURCES attempts.c figures.c machines.c main.c options.c owners.c replay.c report.c sites.c trace.c
  LIBRARIES scheduler PkgConfig::archive PkgConfig::jansson m)
