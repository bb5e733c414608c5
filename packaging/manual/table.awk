# Prints, from what help.awk has read, the function that describes a command to completion.bash.

function quoted(text) {
    gsub(/'/, "'\"'\"'", text)
    return "'" text "'"
}

function print_options(    i, entry) {
    print "    options=("
    for (i = 1; i <= options[0]; i++) {
        entry = "]=" quoted(options[i] values[i])
        print "        [" options[i] entry (letters[i] == "" ? "" : " [" letters[i] entry)
    }
    print "    )"
}

function print_forms(    i, form) {
    printf "    forms=("
    for (i = 1; i <= forms[0]; i++)
        printf " %s", quoted(forms[i])
    if (!forms[0]) {
        form = synopses[synopses[0]]
        gsub(/\[OPTION\.\.\.\]|\[--[^]]*\]|--[a-z-]+ [A-Z]+/, "", form)
        printf " %s", quoted(form)
    }
    print " )"
}

function print_fields(    i, j, count, words) {
    printf "    fields=("
    for (i = 1; i <= lines["Fields", 0]; i++) {
        count = split(lines["Fields", i], words, " ")
        for (j = 1; j <= count; j++)
            if (words[j] !~ /^%/)
                printf " %s", quoted(words[j])
    }
    print " )"
}

END {
    print "\n_sublet_describe_" page "() {"
    print_options()
    print_forms()
    print_fields()
    print "}"
}
