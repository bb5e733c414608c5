# The site. Other folders use site.h, policy.h and constraint.h. A configuration passes through
# lines, settings, keys (with values, scheduling and foreign_keys) and config, and nodes, gres,
# accounts, qos and site assemble it.
sublet_library(partitions
  accounts.c config.c constraint.c foreign_keys.c gres.c keys.c lines.c names.c nodes.c policy.c
  qos.c scheduling.c settings.c site.c values.c)
target_link_libraries(partitions PUBLIC common PkgConfig::glib)
