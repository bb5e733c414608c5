/* The options that choose a job's nodes, by name or by what they have. */
#pragma once

#include "cli/job_options.h"

/* Each is handed the struct job_options. A list of nodes with a slash in it names a file. */
option_parser job_parse_node_list;
option_parser job_parse_node_file;
option_parser job_parse_excluded_nodes;
option_parser job_parse_node_info;
option_parser job_parse_threads_per_core;
option_parser job_parse_tmp_disk;

/* A job that gives sockets or cores, and no tasks, has a task for each of those cores. */
void job_nodes_imply_tasks(JobRequest *request);
