/* What a job asks for, in words and without the cluster's defaults. */
#pragma once

#include <stdio.h>

#include "common/wire/job.pb-c.h"

/* One indented line for each of its name, size, time and files. */
void job_summary_print(FILE *stream, const JobRequest *request);
