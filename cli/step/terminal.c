#include "cli/step/terminal.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "common/memory.h"

enum {
    DEFAULT_ROWS = 24,
    DEFAULT_COLUMNS = 80
};

static struct termios original;
static bool is_guarded;
static volatile sig_atomic_t is_raw;

bool terminal_is_anothers(void)
{
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return foreground >= 0 && foreground != getpgrp();
}

void terminal_restore(void)
{
    if (is_raw && !terminal_is_anothers())
        tcsetattr(STDIN_FILENO, TCSANOW, &original);
    is_raw = false;
}

static void restore_and_die(int signal)
{
    terminal_restore();
    raise(signal);
}

static void guard_ways_out(void)
{
    static const int fatal[] = { SIGABRT, SIGBUS,  SIGFPE,  SIGILL,    SIGSEGV, SIGSYS,
                                 SIGTRAP, SIGXCPU, SIGXFSZ, SIGVTALRM, SIGPROF };
    if (is_guarded)
        return;
    is_guarded = true;
    atexit(terminal_restore);
    struct sigaction action = { .sa_handler = restore_and_die, .sa_flags = SA_RESETHAND };
    for (size_t i = 0; i < ARRAY_LENGTH(fatal); i++)
        sigaction(fatal[i], &action, NULL);
}

void terminal_make_raw(void)
{
    /* tcdrain() waits for the foreground, so that the modes saved are not a line editor's. */
    if (!is_raw && (tcdrain(STDIN_FILENO) < 0 || tcgetattr(STDIN_FILENO, &original) < 0))
        return;
    guard_ways_out();
    struct termios raw = original;
    cfmakeraw(&raw);
    is_raw = true;
    tcsetattr(STDIN_FILENO, TCSANOW, &raw);
}

bool terminal_is_raw(void)
{
    return is_raw;
}

bool terminal_was_ever_raw(void)
{
    return is_guarded;
}

WindowSize terminal_size(void)
{
    struct winsize known = { 0 };
    ioctl(STDIN_FILENO, TIOCGWINSZ, &known);
    WindowSize size = WINDOW_SIZE__INIT;
    size.rows = known.ws_row ?: DEFAULT_ROWS;
    size.columns = known.ws_col ?: DEFAULT_COLUMNS;
    return size;
}
