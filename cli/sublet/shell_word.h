#pragma once

/* The text as one word of a POSIX shell, quoted only if it has to be. The caller frees it. */
char *shell_word(const char *text);
