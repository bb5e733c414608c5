# Reads a command's --help, as cli/help.c lays it out, for page.awk or table.awk to print.
# Each array counts from 1, and has its length at 0.

function add(array, item) {
    array[++array[0]] = item
}

# Sets `left` and `right` to an indented line's two columns.
function columns(line) {
    sub(/^ +/, "", line)
    left = line
    right = ""
    if (match(line, /  +/)) {
        left = substr(line, 1, RSTART - 1)
        right = substr(line, RSTART + RLENGTH)
    }
}

BEGIN {
    name = page
    sub(/-/, " ", name)
}

sub(/^Usage: /, "") || (NR == synopses[0] + 1 && sub(/^       /, "")) {
    add(synopses, substr($0, length(name) + 2))
    next
}

/^[A-Z][a-z ]*:$/ {
    section = substr($0, 1, length($0) - 1)
    add(sections, section)
    next
}

section != "" {
    if ($0 != "")
        lines[section, ++lines[section, 0]] = $0
    next
}

/^ +(-., )?--/ {
    columns($0)
    add(letters, left ~ /^--/ ? "" : substr(left, 1, 2))
    sub(/^-., /, "", left)
    match(left, /^--[A-Za-z0-9_-]+/)
    add(options, substr(left, 1, RLENGTH))
    add(values, substr(left, RLENGTH + 1))
    add(option_help, right)
    next
}

# A form of the operands, such as "show node [NODES]".
/^  [^ ]/ {
    columns($0)
    add(forms, left)
    add(form_help, right)
    next
}

/^ / && forms[0] {
    sub(/^ +/, "")
    form_help[forms[0]] = form_help[forms[0]] (form_help[forms[0]] == "" ? "" : " ") $0
    next
}

$0 != "" {
    add(description, $0)
}
