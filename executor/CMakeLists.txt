sublet_library(executor_common cgroup_files.c)
sublet_schema(executor_common keeper.proto)
target_link_libraries(executor_common PUBLIC checkpoint)

sublet_library(executor
  node/attempt.c node/attempt_orders.c node/attempt_recovery.c node/attempt_start.c
  node/attempts.c node/cgroup_bases.c node/cgroup_fence.c node/cgroup_tasks.c
  node/cgroups.c node/cpus.c node/devices.c node/devices_list.c node/doctor.c node/keepers.c
  node/gpu_room.c node/handover.c node/lodging.c node/nvml.c node/spool.c node/standby.c node/transfer.c node/uplink.c)
target_link_libraries(executor
  PUBLIC executor_common steps daemon PkgConfig::glib PkgConfig::hwloc
  PRIVATE PkgConfig::cgroup ${CMAKE_DL_LIBS})
sublet_program(sublet-executor ${HELPER_DIR} SOURCES node/main.c LIBRARIES executor)

sublet_program(sublet-relay ${HELPER_DIR}
  SOURCES relay/agents.c relay/lines.c relay/main.c relay/splice.c
  LIBRARIES executor_common daemon PkgConfig::glib)

add_subdirectory(steps)
add_subdirectory(wireup)

# These two start with every job. The agent is also dumped with it, and so must not depend on a
# library that an upgrade could replace meanwhile.
sublet_program(sublet-keeper ${HELPER_DIR}
  SOURCES keeper/anchor.c keeper/as_user.c keeper/belongings.c keeper/ceiling.c keeper/custody.c
          keeper/executor_link.c keeper/gpus.c keeper/main.c keeper/phases.c keeper/probe.c keeper/sandbox.c
          keeper/saving.c keeper/time_limit.c keeper/verdict.c keeper/worker.c
  LIBRARIES executor_common)
sublet_program(sublet-agent ${HELPER_DIR}
  SOURCES agent/callers.c agent/head.c agent/input.c agent/job.c agent/login.c agent/main.c agent/mpi.c
          agent/output.c agent/step.c agent/task.c agent/usage.c
  LIBRARIES executor_common steps wireup_client link)
sublet_link_statically(sublet-keeper sublet-agent)
target_link_options(sublet-agent PRIVATE -s) # It is copied into every image.
