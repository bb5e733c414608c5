sublet_library(scheduler
  core/admission.c core/alarms.c core/booking.c core/control.c core/core.c core/cover.c
  core/demand.c core/dependency.c core/describe.c core/dispatch.c core/dormancy.c core/drains.c
  core/ending.c core/fair_share.c core/forecast.c core/gres.c core/gres_admission.c core/history.c
  core/job.c core/lane.c core/lifecycle.c core/line.c core/lineup.c core/misfit.c core/namesakes.c core/need.c
  core/obstacle.c core/orders.c core/outcome.c core/outline.c core/placement.c core/plan.c
  core/priority.c core/queue.c core/quota.c core/reconcile.c core/saving.c core/shortlist.c
  core/sight.c core/sparing.c core/start.c core/submission.c core/tenancy.c core/victim_cost.c
  core/thrift.c core/victims.c core/view.c core/waiting.c
  core/amendment.c core/update.c
  store/database.c store/history.c store/read.c store/write.c)
target_link_libraries(scheduler
  PUBLIC partitions PkgConfig::hwloc
  PRIVATE m PkgConfig::sqlite PkgConfig::openssl)

sublet_program(sublet-scheduler ${HELPER_DIR}
  SOURCES server/actions.c server/clients.c server/cluster_info.c server/identity.c server/listing.c
          server/mail.c server/main.c server/nodes.c server/outbox.c server/retrospect.c server/submit.c server/ticker.c
          server/user_info.c server/scripts.c server/waiters.c server/watchers.c
  LIBRARIES scheduler daemon)

add_subdirectory(sim)
