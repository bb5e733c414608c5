sublet_library(executor_common cgroup_files.c)
sublet_schema(executor_common keeper.proto)
target_link_libraries(executor_common PUBLIC checkpoint)

sublet_library(executor
  node/attempt.c node/attempts.c node/cgroup_bases.c node/cgroups.c node/cpus.c node/doctor.c node/keepers.c node/spool.c
  node/transfer.c node/uplink.c)
target_link_libraries(executor
  PUBLIC executor_common daemon PkgConfig::glib PkgConfig::hwloc
  PRIVATE PkgConfig::cgroup)
sublet_program(sublet-executor ${HELPER_DIR} SOURCES node/main.c LIBRARIES executor)

# These two start with every job. The agent is also dumped with it, and so must not depend on a
# library that an upgrade could replace meanwhile.
sublet_program(sublet-keeper ${HELPER_DIR}
  SOURCES keeper/as_user.c keeper/custody.c keeper/main.c keeper/probe.c
          keeper/sandbox.c keeper/worker.c
  LIBRARIES executor_common)
sublet_program(sublet-agent ${HELPER_DIR} SOURCES agent/login.c agent/main.c LIBRARIES executor_common)
target_link_options(sublet-keeper PRIVATE -static-pie)
target_link_options(sublet-agent PRIVATE -static-pie -s)
