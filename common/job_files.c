#include "common/job_files.h"
