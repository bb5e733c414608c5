#include "scheduler/core/amendment.h"

#include <string.h>

#include "common/memory.h"

#define FIELD(name, kind)                                                                          \
    {                                                                                              \
#name, sizeof(typeof(((JobRequest *)NULL)->name)), AMENDS_##kind                           \
    }

static const struct amendable {
    const char *name;
    size_t size;
    int kind;
} amendables[] = {
    FIELD(name, LABELS),
    FIELD(comment, LABELS),
    FIELD(wckey, LABELS),
    FIELD(mail_events, LABELS),
    FIELD(mail_address, LABELS),
    FIELD(requeue, LABELS),
    FIELD(array_throttle, LABELS),
    FIELD(nice, LABELS),
    FIELD(priority, LABELS),
    FIELD(time_limit_s, LIMIT),
    FIELD(time_min_s, PLACE),
    FIELD(deadline, PLACE),
    FIELD(partitions, PLACE),
    FIELD(min_nodes, PLACE),
    FIELD(max_nodes, PLACE),
    FIELD(tasks, PLACE),
    FIELD(tasks_per_node, PLACE),
    FIELD(cpus_per_task, PLACE),
    FIELD(memory_per_node_mib, PLACE),
    FIELD(memory_per_cpu_mib, PLACE),
    FIELD(memory_per_gpu_mib, PLACE),
    FIELD(constraint, PLACE),
    FIELD(required_nodes, PLACE),
    FIELD(excluded_nodes, PLACE),
    FIELD(account, CHARGE),
    FIELD(qos, CHARGE),
    FIELD(begin_time, BEGINNING),
    FIELD(dependencies, DEPENDENCIES),
    FIELD(needs_one_dependency, DEPENDENCIES),
};

static void copy_field(JobRequest *to, const JobRequest *from, const struct amendable *amendable)
{
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field_by_name(&job_request__descriptor, amendable->name);
    memcpy((char *)to + field->offset, (const char *)from + field->offset, amendable->size);
    size_t flag = field->quantifier_offset;
    if (flag)
        memcpy((char *)to + flag, (const char *)from + flag,
               field->label == PROTOBUF_C_LABEL_REPEATED ? sizeof(size_t)
                                                         : sizeof(protobuf_c_boolean));
}

int amendment_apply(const UpdateJob *update, JobRequest *request, struct error *err)
{
    const struct amendable *end = amendables + ARRAY_LENGTH(amendables);
    int kinds = 0;
    for (size_t i = 0; i < update->n_fields; i++) {
        const struct amendable *amendable = amendables;
        while (amendable < end && strcmp(amendable->name, update->fields[i]) != 0)
            amendable++;
        if (amendable == end)
            return error_set(err, ENOTSUP, "this scheduler cannot update %s", update->fields[i]);
        copy_field(request, update->values, amendable);
        kinds |= amendable->kind;
    }
    return kinds;
}
