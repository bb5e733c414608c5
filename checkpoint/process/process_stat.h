#pragma once

struct process_stat {
    char state; /* As ps shows it. */
    int parent;
};

/* For a process or a thread. Returns 0 or a negative errno. */
int process_stat_read(int pid, struct process_stat *out);
