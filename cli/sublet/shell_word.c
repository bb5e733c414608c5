#include "cli/sublet/shell_word.h"

#include <string.h>

#include "common/memory.h"

#define PLAIN_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789/._-+@"

char *shell_word(const char *text)
{
    if (*text && !text[strspn(text, PLAIN_CHARACTERS)])
        return xstrdup(text);
    char *word = NULL;
    size_t length = 0;
    FILE *out = xmemstream(&word, &length);
    fputc('\'', out);
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", out);
        else
            fputc(*text, out);
    }
    fputc('\'', out);
    fclose(out);
    return word;
}
