/* The parsers of job_option_rows. Each is handed the struct job_options, unless it says what
 * field it takes. */
#pragma once

#include "cli/options.h"

option_parser job_parse_count; /* uint32_t */
option_parser job_parse_file;  /* char * */

option_parser job_parse_array;
option_parser job_parse_begin;
option_parser job_parse_checkpoint;
option_parser job_parse_deadline;
option_parser job_parse_exclusive;
option_parser job_parse_get_user_env;
option_parser job_parse_hint;
option_parser job_parse_hold;
option_parser job_parse_kill_on_invalid_dep;
option_parser job_parse_mail_type;
option_parser job_parse_memory;
option_parser job_parse_memory_per_cpu;
option_parser job_parse_memory_per_gpu;
option_parser job_parse_nice;
option_parser job_parse_no_requeue;
option_parser job_parse_nodes;
option_parser job_parse_open_mode;
option_parser job_parse_partitions;
option_parser job_parse_priority;
option_parser job_parse_requeue;
option_parser job_parse_resume_at_limit;
option_parser job_parse_signal;
option_parser job_parse_time;
option_parser job_parse_time_min;
