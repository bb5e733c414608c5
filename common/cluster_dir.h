/* How commands find a cluster, and Sublet's programs find one another. */
#pragma once

#define CLUSTER_VARIABLE "SUBLET_CLUSTER"     /* Names the folder that holds the socket. */
#define DEFAULT_CLUSTER_DIR "/var/lib/sublet" /* For when it is not set. */
#define SCHEDULER_SOCKET "scheduler.sock"
#define RELAY_SOCKET "relay.sock"

/* Connects to, or listens on, a Unix stream socket in a folder whose path may be of any length.
 * Both return a blocking descriptor or a negative errno. Listening replaces a socket left behind,
 * and lets anybody who can reach the folder connect. */
int socket_connect_at(int dir_fd, const char *name);
int socket_listen_at(int dir_fd, const char *name);

/* The folder above bin/ and libexec/sublet/, in one of which the running program lies. The caller
 * frees it. */
char *installation_prefix(void);

/* The path of something in libexec/sublet/, or for "" of that folder. The caller frees it. */
char *helper_program(const char *name);
