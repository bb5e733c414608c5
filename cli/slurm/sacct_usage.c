#include "cli/slurm/sacct_usage.h"

#include "cli/slurm/size_text.h"

const char *cell_cpu_time(struct cell *cell, int64_t ms)
{
    enum {
        HOUR_MS = 3600 * 1000
    };
    if (ms == 0 || ms >= HOUR_MS)
        return cell_units(cell, format_duration_long((uint64_t)ms / 1000));
    return cell_format(cell, "%02d:%02d.%03d", (int)ms / 60000, (int)ms / 1000 % 60,
                       (int)ms % 1000);
}

const char *cell_peak_memory(struct cell *cell, uint64_t bytes)
{
    return bytes ? cell_units(cell, size_text_of_peak(bytes)) : NULL;
}

const char *cell_disk_traffic(struct cell *cell, uint64_t bytes)
{
    return cell_units(cell, size_text_of_traffic(bytes));
}
