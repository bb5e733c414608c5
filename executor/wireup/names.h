/* What the tasks are told before their server runs, and what it must then live up to. */
#pragma once

/* Formats for the job's and the step's numbers. The first also names PMI-1's key-value space. */
#define STEP_NAMESPACE "sublet.%u.%u"
#define SERVER_NAMESPACE "sublet-server.%u.%u"

/* libpmix's modules. These need no files and no other daemon, and every client has them. */
#define SECURITY_MODULE "native"
#define STORAGE_MODULE "hash"
