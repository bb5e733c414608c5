sublet_library(scheduler
  core/admission.c core/control.c core/core.c core/cover.c core/demand.c core/dispatch.c core/drains.c core/history.c core/saving.c core/job.c
  core/ending.c core/gres.c core/gres_admission.c core/lifecycle.c core/need.c
  core/orders.c core/outcome.c
  core/placement.c core/reconcile.c core/submission.c core/victims.c
  core/lineup.c core/sparing.c core/victim_cost.c
  store/database.c store/read.c store/write.c)
target_link_libraries(scheduler
  PUBLIC partitions PkgConfig::hwloc
  PRIVATE PkgConfig::sqlite PkgConfig::openssl)

sublet_program(sublet-scheduler ${HELPER_DIR}
  SOURCES server/actions.c server/clients.c server/cluster_info.c server/identity.c server/listing.c
          server/mail.c server/main.c server/nodes.c server/outbox.c server/submit.c server/waiters.c
          server/watchers.c
  LIBRARIES scheduler daemon)
