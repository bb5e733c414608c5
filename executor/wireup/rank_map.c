#include "executor/wireup/rank_map.h"

#include <string.h>

#include "common/memory.h"

uint32_t *rank_map_new(const StepLayout *layout)
{
    uint32_t *node_of = xcalloc(layout->tasks, sizeof *node_of);
    for (uint32_t node = 0; node < layout->n_nodes; node++)
        for (size_t i = 0; i < layout->nodes[node]->n_ranks; i++)
            if (layout->nodes[node]->ranks[i] < layout->tasks)
                node_of[layout->nodes[node]->ranks[i]] = node;
    return node_of;
}

/* How many ranks from `first` on are on this node. */
static uint32_t run_length(const uint32_t *node_of, uint32_t count, uint32_t first, uint32_t node)
{
    uint32_t end = first;
    while (end < count && node_of[end] == node)
        end++;
    return end - first;
}

static bool repeats_after(const uint32_t *node_of, uint32_t count, uint32_t period)
{
    return memcmp(node_of, node_of + period, (count - period) * sizeof *node_of) == 0;
}

char *rank_map_vector(const StepLayout *layout)
{
    autofree uint32_t *node_of = rank_map_new(layout);
    char *text = NULL;
    size_t length = 0;
    FILE *stream = xmemstream(&text, &length);
    fputs("(vector", stream);
    uint32_t rank = 0;
    while (!repeats_after(node_of, layout->tasks, rank) || rank == 0) {
        uint32_t first = node_of[rank], nodes = 0;
        uint32_t each = run_length(node_of, layout->tasks, rank, first);
        for (; run_length(node_of, layout->tasks, rank, first + nodes) == each; nodes++)
            rank += each;
        fprintf(stream, ",(%u,%u,%u)", first, nodes, each);
    }
    fputc(')', stream);
    fclose(stream);
    return text;
}
