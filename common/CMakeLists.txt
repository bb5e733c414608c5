# What every program shares. It needs nothing but libc, so that commands start quickly.
sublet_library(common
  arena.c clock.c cluster_dir.c dependency_text.c error.c file.c log.c hostlist.c id_set.c job_environment.c
  job_files.c job_process.c job_state.c memory.c message.c task_set.c text.c units.c)
sublet_schema(common wire/client.proto wire/job.proto wire/node.proto wire/step.proto)
target_link_libraries(common PUBLIC ${PROTOBUF_C_ARCHIVE})

# Messages on an event loop, from an archive, so that it adds nothing to a program's start.
sublet_library(link link.c)
target_link_libraries(link PUBLIC common ${EVENT_CORE_ARCHIVE})

# What the daemons share besides. They take libevent from its shared libraries.
sublet_library(daemon link.c daemon/process.c daemon/tcp.c daemon/tls.c daemon/tls_link.c)
target_link_libraries(daemon PUBLIC common PkgConfig::event PkgConfig::openssl Threads::Threads)
