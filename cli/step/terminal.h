/* The terminal on stdin. A process has one, so its state is global. */
#pragma once

#include <stdbool.h>

#include "common/wire/step.pb-c.h"

/* Whether reading stdin would stop this process, or steal from the shell. */
bool terminal_is_anothers(void);

/* Passes every key on as it is, until terminal_restore(), exit() or a fatal signal. In the
 * background, this process first stops, as any does that sets its terminal. Both may be repeated.
 */
void terminal_make_raw(void);
void terminal_restore(void);
bool terminal_is_raw(void);
bool terminal_was_ever_raw(void);

WindowSize terminal_size(void); /* 24 by 80 if there is no terminal. */
