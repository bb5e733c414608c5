sublet_program(sublet bin
  SOURCES daemon.c down.c env.c evacuate.c helper.c launch.c local_cluster.c local_config.c
          main.c shell_word.c up.c why.c
  LIBRARIES cli)
