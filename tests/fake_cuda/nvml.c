/* What an executor asks of NVML. A handle is the address of the GPU's index. */
#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>

#include "machine.h"

static const int handles[MAX_GPUS] = { 0, 1, 2, 3, 4, 5, 6, 7 };

int nvmlInit_v2(void)
{
    return SUCCESS;
}

int nvmlShutdown(void)
{
    return SUCCESS;
}

const char *nvmlErrorString(int result)
{
    return "Unknown Error";
}

int nvmlSystemGetDriverVersion(char *text, unsigned size)
{
    snprintf(text, size, "580.0");
    return SUCCESS;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = (unsigned)machine_gpu_count();
    return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, const int **gpu)
{
    *gpu = &handles[index];
    return SUCCESS;
}

int nvmlDeviceGetMinorNumber(const int *gpu, unsigned *minor)
{
    *minor = FIRST_MINOR + (unsigned)*gpu;
    return SUCCESS;
}

int nvmlDeviceGetUUID(const int *gpu, char *text, unsigned size)
{
    snprintf(text, size, "GPU-%d", *gpu);
    return SUCCESS;
}

int nvmlDeviceGetName(const int *gpu, char *text, unsigned size)
{
    machine_model(*gpu, text, size);
    return SUCCESS;
}

int nvmlDeviceGetCpuAffinity(const int *gpu, unsigned word_count, const unsigned long *words)
{
    return INVALID_VALUE;
}

/* Total, free and used. */
int nvmlDeviceGetMemoryInfo(const int *gpu, unsigned long long bytes[3])
{
    bytes[2] = 0;
    DIR *files = opendir(machine_path("memory%d", *gpu));
    struct stat status;
    for (const struct dirent *file; (file = readdir(files)) != NULL;)
        if (fstatat(dirfd(files), file->d_name, &status, 0) == 0 && S_ISREG(status.st_mode))
            bytes[2] += (unsigned long long)status.st_size;
    closedir(files);
    bytes[0] = 1ULL << 44;
    bytes[1] = bytes[0] - bytes[2];
    return SUCCESS;
}
