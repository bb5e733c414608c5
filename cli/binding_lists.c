#include "cli/binding_lists.h"

#include <string.h>

#include "common/message.h"
#include "common/units.h"

enum {
    MAX_NUMBER = 8191, /* The kernel can be built for no more CPUs. */
    MAX_ITEMS = 8192,
    BITS_PER_DIGIT = 4
};

static const char *without_0x(const char *text)
{
    return strncasecmp(text, "0x", 2) == 0 ? text + 2 : text;
}

static bool is_hexadecimal(const char *digits)
{
    return *digits && !digits[strspn(digits, "0123456789abcdefABCDEF")];
}

static void append(Binding__Numbers *set, size_t number)
{
    set->numbers = xreallocarray(set->numbers, set->n_numbers + 1, sizeof *set->numbers);
    set->numbers[set->n_numbers++] = (uint32_t)number;
}

static int parse_mask(const char *text, Binding__Numbers *set, struct error *err)
{
    const char *digits = without_0x(text);
    size_t length = strlen(digits);
    if (!is_hexadecimal(digits) || length * BITS_PER_DIGIT > MAX_NUMBER + 1)
        return error_set(err, EINVAL, "\"%s\" is not a hexadecimal mask, such as 0xF0", text);
    for (size_t bit = 0; bit < length * BITS_PER_DIGIT; bit++) {
        char digit[] = { digits[length - 1 - bit / BITS_PER_DIGIT], '\0' };
        if (strtoul(digit, NULL, 16) >> (bit % BITS_PER_DIGIT) & 1)
            append(set, bit);
    }
    return set->n_numbers ? 0 : error_set(err, EINVAL, "the mask %s is empty", text);
}

static int parse_number(const char *text, Binding__Numbers *set, struct error *err)
{
    const char *digits = without_0x(text);
    uint64_t number = strtoull(digits, NULL, 16);
    bool is_in_hexadecimal = digits != text && is_hexadecimal(digits) && number <= MAX_NUMBER;
    if (!is_in_hexadecimal && parse_count(text, 0, MAX_NUMBER, &number, err) < 0)
        return -err->code;
    append(set, number);
    return 0;
}

int binding_list_add(Binding__Numbers ***list, size_t *count, const char *item, bool is_mask,
                     struct error *err)
{
    const char *star = strchrnul(item, '*');
    autofree char *text = xstrndup(item, (size_t)(star - item));
    uint64_t times = 1;
    if (*star && parse_count(star + 1, 1, MAX_ITEMS, &times, err) < 0)
        return error_prefix(err, "the count after *");
    if (*count + times > MAX_ITEMS)
        return error_set(err, E2BIG, "the list may have at most %d items", MAX_ITEMS);

    automessage Binding__Numbers *set = xcalloc(1, sizeof *set);
    binding__numbers__init(set);
    if ((is_mask ? parse_mask(text, set, err) : parse_number(text, set, err)) < 0)
        return -err->code;
    *list = xreallocarray(*list, *count + times, sizeof(Binding__Numbers *));
    while (times-- > 0)
        (*list)[(*count)++] = message_copy(set);
    return 0;
}

void binding_list_clear(Binding__Numbers ***list, size_t *count)
{
    for (size_t i = 0; i < *count; i++)
        message_free((*list)[i]);
    free(*list);
    *list = NULL;
    *count = 0;
}
