#include "cli/step/output.h"

#include <string.h>

#include "common/memory.h"

struct line {
    struct piece held; /* It has no newline yet. */
    bool is_begun;     /* Its start has been passed on, with the label. */
};

struct output {
    struct writer *writer;
    const struct streams *streams;
    bool labels;
    bool holds_lines;
    int label_width;
    struct line (*lines)[2]; /* By rank and stream. */
};

struct output *output_new(struct writer *writer, const struct streams *streams,
                          const struct stream_options *options)
{
    struct output *output = xcalloc(1, sizeof *output);
    *output = (struct output){
        .writer = writer,
        .streams = streams,
        .labels = options->labels,
        .holds_lines = streams->count > 1 && !options->is_unbuffered,
        .label_width = snprintf(NULL, 0, "%zu", streams->count - 1),
        .lines = xcalloc(streams->count, sizeof *output->lines),
    };
    return output;
}

void output_free(struct output *output)
{
    if (!output)
        return;
    for (size_t rank = 0; rank < output->streams->count; rank++) {
        free(output->lines[rank][0].held.data);
        free(output->lines[rank][1].held.data);
    }
    free(output->lines);
    free(output);
}

static void append(struct piece *piece, const void *data, size_t size)
{
    if (size == 0)
        return;
    piece->data = xreallocarray(piece->data, piece->size + size, 1);
    memcpy((char *)piece->data + piece->size, data, size);
    piece->size += size;
}

static size_t first_line_length(const char *text, size_t size)
{
    const char *newline = memchr(text, '\n', size);
    return newline ? (size_t)(newline - text) + 1 : size;
}

/* Consumes the piece. */
static struct piece with_labels(const char *label, struct line *line, struct piece piece)
{
    autofree char *text = piece.data;
    size_t count = 0;
    for (size_t at = 0; at < piece.size; at += first_line_length(text + at, piece.size - at))
        count++;
    if (count == 0)
        return (struct piece){ 0 };

    size_t label_length = strlen(label);
    char *labelled = xreallocarray(NULL, piece.size + count * label_length, 1);
    char *end = labelled;
    for (size_t at = 0, length; at < piece.size; at += length) {
        length = first_line_length(text + at, piece.size - at);
        end = mempcpy(line->is_begun ? end : mempcpy(end, label, label_length), text + at, length);
        line->is_begun = end[-1] != '\n';
    }
    return (struct piece){ labelled, (size_t)(end - labelled) };
}

/* Writes what is held, and then these bytes. */
static void pass_on(struct output *output, uint32_t rank, uint32_t stream, struct piece bytes)
{
    struct line *line = &output->lines[rank][stream - 1];
    struct piece held = line->held;
    line->held = (struct piece){ 0 };
    if (output->labels) {
        char label[16];
        snprintf(label, sizeof label, "%*u: ", output->label_width, rank);
        held = with_labels(label, line, held);
        bytes = with_labels(label, line, bytes);
    }
    writer_write(output->writer, output->streams->tasks[rank].streams[stream].fd, held, bytes);
}

void output_add(struct output *output, uint32_t rank, uint32_t stream, struct piece bytes)
{
    struct line *line = &output->lines[rank][stream - 1];
    if (bytes.size == 0 || output->streams->tasks[rank].streams[stream].fd < 0) {
        free(bytes.data);
        return;
    }
    const char *text = bytes.data;
    const char *last = output->holds_lines ? memrchr(text, '\n', bytes.size) : NULL;
    if (last) {
        size_t whole = (size_t)(last - text) + 1;
        struct piece rest = { 0 };
        append(&rest, text + whole, bytes.size - whole);
        pass_on(output, rank, stream, (struct piece){ bytes.data, whole });
        line->held = rest;
    } else if (output->holds_lines && line->held.size + bytes.size <= LONGEST_WHOLE_LINE) {
        append(&line->held, text, bytes.size);
        free(bytes.data);
    } else {
        pass_on(output, rank, stream, bytes);
    }
}

void output_end_task(struct output *output, uint32_t rank)
{
    for (uint32_t stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        struct line *line = &output->lines[rank][stream - 1];
        if (output->labels && (line->held.size > 0 || line->is_begun))
            append(&line->held, "\n", 1);
        if (line->held.size > 0)
            pass_on(output, rank, stream, (struct piece){ 0 });
    }
}
