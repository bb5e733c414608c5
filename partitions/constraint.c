#include "partitions/constraint.h"

#include <string.h>

#include "common/memory.h"
#include "partitions/nodes.h"

#define BLANKS " \t"

enum {
    MAX_EXPRESSION_BYTES = 1024,
    MAX_NESTING = 16,
};

/* As in Slurm, "&" and "|" bind equally and apply from left to right, and "," is "&". */
struct evaluation {
    const struct site *site;
    const char *cursor;
    unsigned nesting;
};

static int evaluate(struct evaluation *evaluation, bool *matches, struct error *err);

static char peek(struct evaluation *evaluation)
{
    evaluation->cursor += strspn(evaluation->cursor, BLANKS);
    return *evaluation->cursor;
}

static int refuse_here(const struct evaluation *evaluation, const char *expected, struct error *err)
{
    const char *rest = evaluation->cursor;
    if (*rest == '[' || *rest == '*')
        return error_set(err, ENOTSUP,
                         "brackets and counts are not supported; use &, | and parentheses");
    if (*rest == '\0')
        return error_set(err, EINVAL, "expected %s at the end", expected);
    return error_set(err, EINVAL, "expected %s at \"%.40s\"", expected, rest);
}

static int evaluate_group(struct evaluation *evaluation, bool *matches, struct error *err)
{
    if (++evaluation->nesting > MAX_NESTING)
        return error_set(err, E2BIG, "parentheses nest more than %d deep", MAX_NESTING);
    evaluation->cursor++;
    if (evaluate(evaluation, matches, err) < 0)
        return -err->code;
    if (peek(evaluation) != ')')
        return refuse_here(evaluation, "\")\"", err);
    evaluation->cursor++;
    evaluation->nesting--;
    return 0;
}

static int evaluate_operand(struct evaluation *evaluation, bool *matches, struct error *err)
{
    if (peek(evaluation) == '(')
        return evaluate_group(evaluation, matches, err);
    size_t length = strcspn(evaluation->cursor, BLANKS "&|,()[]*");
    if (length == 0)
        return refuse_here(evaluation, "a feature", err);
    autofree char *feature = xstrndup(evaluation->cursor, length);
    evaluation->cursor += length;
    memset(matches, 0, evaluation->site->node_count * sizeof *matches);
    return nodes_choose_by_feature(evaluation->site, feature, matches, err);
}

static int evaluate(struct evaluation *evaluation, bool *matches, struct error *err)
{
    if (evaluate_operand(evaluation, matches, err) < 0)
        return -err->code;
    unsigned count = evaluation->site->node_count;
    autofree bool *operand = xcalloc(count, sizeof *operand);
    while (peek(evaluation) && strchr("&|,", peek(evaluation))) {
        bool either = *evaluation->cursor++ == '|';
        if (evaluate_operand(evaluation, operand, err) < 0)
            return -err->code;
        for (unsigned i = 0; i < count; i++)
            matches[i] = either ? matches[i] || operand[i] : matches[i] && operand[i];
    }
    return 0;
}

static int evaluate_whole(const struct site *site, const char *expression, bool *matches,
                          struct error *err)
{
    if (strnlen(expression, MAX_EXPRESSION_BYTES + 1) > MAX_EXPRESSION_BYTES)
        return error_set(err, E2BIG, "it is longer than %d bytes", MAX_EXPRESSION_BYTES);
    struct evaluation evaluation = { .site = site, .cursor = expression };
    if (evaluate(&evaluation, matches, err) < 0)
        return -err->code;
    return peek(&evaluation) ? refuse_here(&evaluation, "\"&\" or \"|\"", err) : 0;
}

int constraint_match(const struct site *site, const char *expression, bool *matches,
                     struct error *err)
{
    autofree bool *result = xcalloc(site->node_count, sizeof *result);
    if (evaluate_whole(site, expression, result, err) < 0)
        return error_prefix(err, "bad constraint \"%.80s\"", expression);
    memcpy(matches, result, site->node_count * sizeof *result);
    return 0;
}
