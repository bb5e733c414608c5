#include "cli/slurm/update.h"

#include <string.h>

#define USAGE "update NodeName=NODES State=DRAIN|DOWN|RESUME Reason=TEXT"

enum key {
    NODE_NAME,
    STATE,
    REASON,
    KEY_COUNT
};

static bool abbreviates(const char *typed, size_t length, const char *name)
{
    return length >= 3 && strncasecmp(name, typed, length) == 0;
}

static int read_word(const char *word, const char **values, struct error *err)
{
    static const char *const keys[KEY_COUNT] = { "NodeName", "State", "Reason" };
    size_t length = strcspn(word, "=");
    if (!word[length])
        return error_set(err, EINVAL,
                         "\"%s\" is not of the form Key=value; put a reason of several words in "
                         "quotes",
                         word);
    for (enum key key = 0; key < KEY_COUNT; key++) {
        if (!abbreviates(word, length, keys[key]))
            continue;
        if (values[key])
            return error_set(err, EINVAL, "%s is given twice; keep one", keys[key]);
        values[key] = word + length + 1;
        return 0;
    }
    return error_set(err, ENOTSUP, "updating %.*s is not supported; give JobId=, or " USAGE,
                     (int)length, word);
}

static int read_state(const char *text, ControlNodes__Action *action, struct error *err)
{
    static const struct {
        const char *name;
        ControlNodes__Action action;
    } states[] = {
        { "DRAIN", CONTROL_NODES__ACTION__DRAIN },   { "DOWN", CONTROL_NODES__ACTION__DOWN },
        { "RESUME", CONTROL_NODES__ACTION__RESUME }, { "UNDRAIN", CONTROL_NODES__ACTION__RESUME },
        { "IDLE", CONTROL_NODES__ACTION__RESUME },
    };
    for (size_t i = 0; i < ARRAY_LENGTH(states); i++) {
        if (abbreviates(text, strlen(text), states[i].name)) {
            *action = states[i].action;
            return 0;
        }
    }
    return error_set(err, ENOTSUP, "State=%s is not supported; give DRAIN, DOWN or RESUME", text);
}

int node_update_parse(const struct words *words, struct node_update *out, struct error *err)
{
    const char *values[KEY_COUNT] = { 0 };
    for (size_t i = 0; i < words->count; i++)
        if (read_word(words->items[i], values, err) < 0)
            return -err->code;
    if (!values[NODE_NAME] || !*values[NODE_NAME] || !values[STATE])
        return error_set(err, EINVAL, "the nodes or their state are missing; write " USAGE);
    struct node_update update = { .nodes = values[NODE_NAME] };
    if (read_state(values[STATE], &update.action, err) < 0)
        return -err->code;
    if (update.action != CONTROL_NODES__ACTION__RESUME) {
        update.reason = values[REASON];
        if (!update.reason || !*update.reason)
            return error_set(err, EINVAL, "State=%s needs a reason, such as Reason=\"new disk\"",
                             values[STATE]);
    }
    *out = update;
    return 0;
}
