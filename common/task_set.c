#include "common/task_set.h"
