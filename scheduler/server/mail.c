#include "scheduler/server/mail.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "common/file.h"
#include "common/job_state.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/units.h"
#include "scheduler/server/outbox.h"

enum {
    SENDING_THREADS = 2,
    MAX_ADDRESS_BYTES = 512
};

struct mailer {
    struct server *server;
    GThreadPool *senders;
};

struct letter {
    struct mailer *mailer;
    char *address;
    char *subject; /* Without its last words, for a whole array that has ended. */
    char *body;
    uint32_t ended_array, events;
};

int mail_check_request(const JobRequest *request, struct error *err)
{
    const char *address = request->mail_address;
    if (!address)
        return 0;
    static const char allowed[] = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "@.+-_=',";
    if (strlen(address) > MAX_ADDRESS_BYTES || !g_ascii_isalnum(address[0]) ||
        address[strspn(address, allowed)])
        return error_set(err, EINVAL,
                         "--mail-user takes addresses such as name@example.org, not \"%s\"",
                         address);
    return 0;
}

const char *mail_warning(const struct site *site, const JobRequest *request)
{
    if (request->mail_events && access(site->mail_program, X_OK) < 0)
        return "no mail will come: the scheduler's host has no mail program (MailProg)";
    return NULL;
}

static void letter_free(struct letter *letter)
{
    free(letter->address);
    free(letter->subject);
    free(letter->body);
    free(letter);
}

static void send_on_thread(void *argument, void *program)
{
    struct letter *letter = argument;
    autofree char *text =
        xasprintf("To: %s\nSubject: %s\nAuto-Submitted: auto-generated\nMIME-Version: 1.0\n"
                  "Content-Type: text/plain; charset=UTF-8\n\n%s",
                  letter->address, letter->subject, letter->body);
    autoclose int input = memfd_create("mail", MFD_CLOEXEC);
    char *arguments[] = { program, "-oi", "-t", NULL };
    g_autoptr(GError) failure = NULL;
    GPid pid = 0;
    int status = 0;
    if (fd_write_all(input, text, strlen(text)) < 0 || lseek(input, 0, SEEK_SET) < 0 ||
        !g_spawn_async_with_fds(NULL, arguments, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &pid,
                                input, -1, -1, &failure) ||
        TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0 ||
        !g_spawn_check_wait_status(status, &failure))
        log_line("cannot send mail to %s: %s", letter->address,
                 failure ? failure->message : strerror(errno));
    letter_free(letter);
}

struct mailer *mailer_new(struct server *server)
{
    struct mailer *mailer = xcalloc(1, sizeof *mailer);
    mailer->server = server;
    mailer->senders =
        g_thread_pool_new(send_on_thread, server->site->mail_program, SENDING_THREADS, false, NULL);
    return mailer;
}

static void post(void *argument)
{
    struct letter *letter = argument;
    if (letter->ended_array) {
        int exit_code = store_exit_code(letter->mailer->server->store, letter->ended_array);
        if (!(letter->events & (MAIL_EVENT__END | (exit_code ? MAIL_EVENT__FAIL : 0)))) {
            letter_free(letter);
            return;
        }
        autofree char *start = letter->subject;
        letter->subject = xasprintf("%s, highest exit code %d", start, exit_code);
    }
    g_thread_pool_push(letter->mailer->senders, letter, NULL);
}

/* The mail events that this news amounts to. */
static uint32_t events_of(enum action_kind news, const JobStatus *status, bool as_a_whole)
{
    if (news == ACTION_JOB_REQUEUED)
        return MAIL_EVENT__REQUEUE;
    if (news == (as_a_whole ? ACTION_SUBMISSION_BEGAN : ACTION_JOB_BEGAN))
        return MAIL_EVENT__BEGIN;
    if (as_a_whole && news == ACTION_SUBMISSION_ENDED)
        return MAIL_EVENT__END | MAIL_EVENT__FAIL; /* Settled once the store can tell. */
    if (news != ACTION_JOB_ENDED)
        return 0;
    uint32_t events = status->state == JOB_STATE__TIMEOUT ? MAIL_EVENT__TIME_LIMIT : 0;
    if (!as_a_whole)
        events |= MAIL_EVENT__END | (status->state == JOB_STATE__COMPLETED ? 0 : MAIL_EVENT__FAIL);
    return events;
}

static char *describe_news(enum action_kind news, const JobInfo *job)
{
    const Submission *submission = job->submission;
    const JobStatus *status = job->status;
    bool whole = news == ACTION_SUBMISSION_BEGAN || news == ACTION_SUBMISSION_ENDED;
    autofree char *id = status->has_array_task && !whole
                            ? xasprintf("%u_%u", submission->id, status->array_task)
                            : xasprintf("%u", submission->id);
    autofree char *ending = xasprintf(
        "ended as %s after %s, exit code %u", job_state_name(status->state),
        format_duration_long((uint64_t)status->run_ms / 1000).text, job_exit_code(status));
    const char *what = news == ACTION_JOB_ENDED          ? ending
                       : news == ACTION_SUBMISSION_ENDED ? "ended"
                       : news == ACTION_JOB_REQUEUED     ? "was queued to start again"
                                                         : "began";
    return xasprintf("%s %s (%.100s) %s", whole ? "Array" : "Job", id, submission->request->name,
                     what);
}

static char *as_one_line(const char *text)
{
    autofree char *valid = g_utf8_make_valid(text, -1);
    return text_printable(valid);
}

void mail_announce(struct mailer *mailer, enum action_kind news, const JobInfo *job)
{
    const JobRequest *request = job->submission->request;
    bool as_a_whole = request->array_tasks && !(request->mail_events & MAIL_EVENT__ARRAY_TASKS);
    if (!(request->mail_events & events_of(news, job->status, as_a_whole)))
        return;
    autofree char *headline = describe_news(news, job);
    autofree char *note = as_one_line(job->status->note ?: "");
    struct letter *letter = xcalloc(1, sizeof *letter);
    *letter = (struct letter){
        .mailer = mailer,
        .address = as_one_line(request->mail_address ?: job->submission->user),
        .subject = as_one_line(headline),
        .body = xasprintf("Cluster %s. For the details, run: sacct -j %u\n%s\n",
                          mailer->server->site->cluster_name, job->submission->id, note),
        .ended_array = news == ACTION_SUBMISSION_ENDED ? job->submission->id : 0,
        .events = request->mail_events,
    };
    outbox_after_commit(mailer->server->outbox, post, letter);
}
