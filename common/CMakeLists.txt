# What every program shares. It needs nothing but libc, so that commands start quickly.
sublet_library(common
  clock.c cluster_dir.c error.c file.c log.c hostlist.c job_files.c job_state.c memory.c message.c task_set.c
  text.c units.c)
sublet_schema(common wire/client.proto wire/job.proto wire/node.proto)
target_link_libraries(common PUBLIC ${PROTOBUF_C_ARCHIVE})

# What the scheduler and the executor share besides.
sublet_library(daemon daemon/link.c daemon/process.c daemon/tcp.c daemon/tls.c)
target_link_libraries(daemon PUBLIC common PkgConfig::event PkgConfig::openssl Threads::Threads)
