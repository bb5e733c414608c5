/* A job whose memory cannot be compressed, and which knows what each word of it should be.
 *
 *   holder hold MIB PROCESSES   Forks so many processes in all, which fill MIB each and say
 * "ready". Once there is a file "go", each says when it saw that, and then whether its memory is
 * right. holder work MIB ROUNDS      Fills and checks memory so often, and says how long that took.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static uint64_t word_at(uint64_t seed, size_t index)
{
    uint64_t word = ((seed << 40) + index) * 0x9e3779b97f4a7c15;
    word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
    word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
    return word ^ (word >> 31);
}

static uint64_t *fill(uint64_t seed, size_t count)
{
    uint64_t *words = malloc(count * sizeof *words);
    if (!words)
        abort();
    for (size_t i = 0; i < count; i++)
        words[i] = word_at(seed, i);
    return words;
}

static bool is_right(const volatile uint64_t *words, uint64_t seed, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (words[i] != word_at(seed, i))
            return false;
    return true;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int hold(size_t count, long processes)
{
    while (--processes > 0 && fork() > 0)
        continue;
    uint64_t seed = (uint64_t)getpid();
    uint64_t *words = fill(seed, count);
    dprintf(STDOUT_FILENO, "ready\n");
    while (access("go", F_OK) < 0)
        usleep(1000);
    dprintf(STDOUT_FILENO, "running %.6f\n", now());
    usleep(100 * 1000); /* Checking would keep the others from a CPU on which to note the time. */
    dprintf(STDOUT_FILENO, "memory %s\n", is_right(words, seed, count) ? "right" : "wrong");
    free(words);
    while (wait(NULL) > 0)
        continue;
    return 0;
}

static int work(size_t count, long rounds)
{
    double began = now();
    bool all_right = true;
    for (uint64_t seed = 0; seed < (uint64_t)rounds; seed++) {
        uint64_t *words = fill(seed, count);
        all_right &= is_right(words, seed, count);
        free(words);
    }
    printf("%.6f\n", now() - began);
    return !all_right;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    size_t count = (strtoul(argv[2], NULL, 10) << 20) / sizeof(uint64_t);
    return (strcmp(argv[1], "hold") == 0 ? hold : work)(count, strtol(argv[3], NULL, 10));
}
