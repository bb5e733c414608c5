#include "common/text.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "common/memory.h"

enum {
    MAX_SPELLED_BYTES = 64
};

/* Reads a character of UTF-8 and returns its length. Any other byte stands for itself. */
static size_t decode(const char *text, uint32_t *code)
{
    static const uint32_t lowest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
    const unsigned char *bytes = (const unsigned char *)text;
    *code = bytes[0];
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
        return 1;
    size_t length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t value = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 1;
        value = value << 6 | (bytes[i] & 0x3f);
    }
    if (value < lowest[length])
        return 1;
    *code = value;
    return length;
}

/* What a character was meant as, or NULL if it is what it seems. */
static const char *plain_form(uint32_t code)
{
    static const struct {
        uint32_t first, last;
        const char *plain;
    } forms[] = {
        { 0x00a0, 0x00a0, " " },  /* No-break space. */
        { 0x00ad, 0x00ad, "" },   /* Soft hyphen. */
        { 0x2000, 0x200a, " " },  /* Spaces of fixed widths. */
        { 0x200b, 0x200f, "" },   /* Zero-width space, joiners and direction marks. */
        { 0x2010, 0x2015, "-" },  /* Hyphens and dashes. */
        { 0x2018, 0x201b, "'" },  /* Single quotes. */
        { 0x201c, 0x201f, "\"" }, /* Double quotes. */
        { 0x202f, 0x202f, " " },  /* Narrow no-break space. */
        { 0x2060, 0x2060, "" },   /* Word joiner. */
        { 0x2212, 0x2212, "-" },  /* Minus sign. */
        { 0x3000, 0x3000, " " },  /* Ideographic space. */
        { 0xfeff, 0xfeff, "" },   /* Byte-order mark. */
        { 0xff0d, 0xff0d, "-" },  /* Full-width hyphen. */
    };
    for (size_t i = 0; i < ARRAY_LENGTH(forms); i++)
        if (code >= forms[i].first && code <= forms[i].last)
            return forms[i].plain;
    return NULL;
}

static bool is_letter(char byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
}

char *text_unpaste(const char *line)
{
    char *clean = xcalloc(strlen(line) + 1, 1); /* No plain form is longer than its original. */
    char *end = clean;
    while (*line) {
        uint32_t code;
        size_t length = decode(line, &code);
        const char *plain = length > 1 ? plain_form(code) : NULL;
        bool starts_word = end == clean || end[-1] == ' ' || end[-1] == '\t';
        if (plain && *plain == '-' && starts_word && is_letter(line[length]) &&
            is_letter(line[length + 1]))
            plain = "--";
        end = plain ? stpcpy(end, plain) : mempcpy(end, line, length);
        line += length;
    }
    if (end > clean && end[-1] == '\r')
        end[-1] = '\0';
    return clean;
}

static bool is_control(uint32_t code)
{
    bool separates_lines = code == 0x2028 || code == 0x2029;
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || separates_lines;
}

char *text_printable(const char *text)
{
    char *clean = xcalloc(strlen(text) + 1, 1);
    for (char *end = clean; *text;) {
        uint32_t code;
        size_t length = decode(text, &code);
        end = is_control(code) ? stpcpy(end, "?") : mempcpy(end, text, length);
        text += length;
    }
    return clean;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static size_t lesser(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* The fewest insertions, deletions, replacements and swaps of neighbours that turn a into b. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][MAX_SPELLED_BYTES + 1] = { 0 };
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t replaced = above[j - 1] + !same_letter(a[i - 1], b[j - 1]);
            row[j] = lesser(replaced, lesser(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                row[j] = lesser(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void spelling_offer(struct spelling *spelling, const char *valid)
{
    size_t typed_length = strnlen(spelling->typed, MAX_SPELLED_BYTES + 1);
    size_t valid_length = strnlen(valid, MAX_SPELLED_BYTES + 1);
    if (typed_length > MAX_SPELLED_BYTES || valid_length > MAX_SPELLED_BYTES)
        return;
    size_t distance = edit_distance(spelling->typed, typed_length, valid, valid_length);
    size_t tolerance = lesser((typed_length + 1) / 3, 3);
    if (distance <= tolerance && (!spelling->nearest || distance < spelling->distance)) {
        spelling->nearest = valid;
        spelling->distance = distance;
    }
}
