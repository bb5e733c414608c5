#include "executor/node/cgroup_fence.h"

#include <fcntl.h>
#include <linux/bpf.h>
#include <string.h>
#include <sys/syscall.h>

#include "common/file.h"
#include "common/memory.h"

enum {
    CONTEXT = BPF_REG_1,
    KIND = BPF_REG_2,
    MAJOR = BPF_REG_3,
    MINOR = BPF_REG_4,
    KIND_MASK = 0xffff, /* The rest of access_type tells reading from writing. */
};

static int deny_on_v1(const char *cgroup, const GArray *forbidden, struct error *err)
{
    autofree char *path = g_build_filename(cgroup, "devices.deny", NULL);
    for (unsigned i = 0; i < forbidden->len; i++) {
        const struct device_number *number = &g_array_index(forbidden, struct device_number, i);
        autofree char *rule =
            xasprintf("%c %u:%u rwm", number->is_block ? 'b' : 'c', number->major, number->minor);
        if (file_set(AT_FDCWD, path, rule, err) < 0)
            return -err->code;
    }
    return 0;
}

static void emit(GArray *program, struct bpf_insn instruction)
{
    g_array_append_val(program, instruction);
}

static void emit_load(GArray *program, uint8_t target, int16_t offset)
{
    emit(program, (struct bpf_insn){ BPF_LDX | BPF_MEM | BPF_W, target, CONTEXT, offset, 0 });
}

static void emit_skip_unless(GArray *program, uint8_t subject, uint32_t value, int16_t skipped)
{
    emit(program,
         (struct bpf_insn){ BPF_JMP | BPF_JNE | BPF_K, subject, 0, skipped, (int32_t)value });
}

/* Two instructions. */
static void emit_verdict(GArray *program, bool allows)
{
    emit(program, (struct bpf_insn){ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, 0, 0, allows });
    emit(program, (struct bpf_insn){ .code = BPF_JMP | BPF_EXIT });
}

static GArray *compile(const GArray *forbidden)
{
    GArray *program = g_array_new(false, false, sizeof(struct bpf_insn));
    emit_load(program, KIND, offsetof(struct bpf_cgroup_dev_ctx, access_type));
    emit(program, (struct bpf_insn){ BPF_ALU | BPF_AND | BPF_K, KIND, 0, 0, KIND_MASK });
    emit_load(program, MAJOR, offsetof(struct bpf_cgroup_dev_ctx, major));
    emit_load(program, MINOR, offsetof(struct bpf_cgroup_dev_ctx, minor));
    for (unsigned i = 0; i < forbidden->len; i++) {
        const struct device_number *number = &g_array_index(forbidden, struct device_number, i);
        emit_skip_unless(program, MINOR, number->minor, 4);
        emit_skip_unless(program, MAJOR, number->major, 3);
        emit_skip_unless(program, KIND, number->is_block ? BPF_DEVCG_DEV_BLOCK : BPF_DEVCG_DEV_CHAR,
                         2);
        emit_verdict(program, false);
    }
    emit_verdict(program, true);
    return program;
}

/* The kernel wants every unused byte of a request to be 0, which an initialiser does not ensure. */
static int attach_filter(const char *cgroup, const GArray *forbidden, struct error *err)
{
    g_autoptr(GArray) program = compile(forbidden);
    union bpf_attr request;
    memset(&request, 0, sizeof request);
    request.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
    request.insns = (uintptr_t)program->data;
    request.insn_cnt = program->len;
    request.license = (uintptr_t) "";
    autoclose int program_fd = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof request);
    if (program_fd < 0)
        return error_from_errno(err, "cannot load a BPF device filter");
    autoclose int cgroup_fd = folder_open(AT_FDCWD, cgroup, err);
    if (cgroup_fd < 0)
        return cgroup_fd;
    memset(&request, 0, sizeof request);
    request.target_fd = (uint32_t)cgroup_fd;
    request.attach_bpf_fd = (uint32_t)program_fd;
    request.attach_type = BPF_CGROUP_DEVICE;
    request.attach_flags = BPF_F_ALLOW_MULTI; /* No cgroup beneath it can then override it. */
    if (syscall(SYS_bpf, BPF_PROG_ATTACH, &request, sizeof request) < 0)
        return error_from_errno(err, "cannot attach a BPF device filter to %s", cgroup);
    return 0;
}

int fence_cgroup(const char *cgroup, bool is_v1, const GArray *forbidden, struct error *err)
{
    return is_v1 ? deny_on_v1(cgroup, forbidden, err) : attach_filter(cgroup, forbidden, err);
}
