# What the commands share. Like common, it needs nothing but libc.
sublet_library(cli
  cluster_info.c command.c connection.c context.c directives.c help.c instant.c job_control.c
  job_filter.c job_ids.c job_list.c job_options.c job_options_lacking.c job_row.c job_values.c
  options.c script.c sheet.c signals.c sorter.c submit.c table.c table_format.c words.c
  slurm/job_text.c slurm/layout.c slurm/node_groups.c slurm/record.c slurm/record_cluster.c
  slurm/record_job.c slurm/sacct_fields.c slurm/sacct_steps.c slurm/sacct_usage.c slurm/show.c
  slurm/sinfo_fields.c slurm/squeue_fields.c)
target_sources(cli PRIVATE
  cluster_choice.c cluster_info_load.c job_idle.c job_nodes.c job_summary.c slurm/sbatch_explain.c)
target_sources(cli PRIVATE binding_lists.c binding_options.c job_gres.c slurm/gres_text.c)
target_sources(cli PRIVATE
  evacuation.c following.c job_checkpoint.c node_control.c slurm/attempts.c slurm/update.c)
target_sources(cli PRIVATE
  job_dependencies.c job_waiting.c slurm/priority_table.c slurm/share_table.c)
target_sources(cli PRIVATE
  why/dependencies.c why/explain.c why/history.c why/others.c why/phrases.c why/running.c
  why/story.c why/waiting.c)
target_sources(cli PRIVATE
  slurm/json.c slurm/json_accounts.c slurm/json_cluster.c slurm/json_jobs.c slurm/listing.c
  slurm/node_text.c slurm/sacct_window.c slurm/size_text.c slurm/time_text.c)
target_link_libraries(cli PUBLIC common ${JANSSON_ARCHIVE})

target_sources(cli PRIVATE slurm/batch_script.c slurm/update_job.c)
target_sources(cli PRIVATE slurm/live_steps.c slurm/step_commands.c)
sublet_program(sstat bin SOURCES slurm/sstat.c LIBRARIES cli)

foreach(command sacct sbatch scancel scontrol seff sinfo sprio squeue sshare)
  sublet_program(${command} bin SOURCES slurm/${command}.c LIBRARIES cli)
endforeach()

# The commands that attend a job. Only they pull these from the archive, and with them libevent.
target_sources(cli PRIVATE
  step/counts.c step/crew.c step/hub.c step/input.c step/launch.c step/lease.c step/local_command.c
  step/loop.c step/multi_prog.c step/output.c step/step.c step/streams.c step/tally.c
  step/terminal.c step/variables.c step/watch.c step/writer.c
  slurm/srun_options.c slurm/srun_request.c slurm/srun_rows.c)
target_link_libraries(cli PUBLIC link)
foreach(command salloc srun)
  sublet_program(${command} bin SOURCES slurm/${command}.c LIBRARIES cli)
endforeach()

sublet_program(sacctmgr bin SOURCES slurm/sacctmgr.c LIBRARIES cli)

sublet_link_statically(salloc sbatch srun)

add_subdirectory(sublet)
