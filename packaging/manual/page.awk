# Prints a man page from what help.awk has read.

function replace(text, old, new,    done, at) {
    for (done = ""; (at = index(text, old)) > 0; text = substr(text, at + length(old)))
        done = done substr(text, 1, at - 1) new
    return done text
}

function roff(text) {
    text = replace(replace(replace(text, "\\", "\\e"), "-", "\\-"), "~", "\\(ti")
    return text ~ /^[.']/ ? "\\&" text : text
}

function bold(text) {
    return "\\fB" roff(text) "\\fR"
}

# With its placeholders, which are the words in capitals, in italics.
function pattern(text,    done, word) {
    for (done = ""; match(text, /[A-Za-z_]+/); text = substr(text, RSTART + RLENGTH)) {
        word = substr(text, RSTART, RLENGTH)
        done = done roff(substr(text, 1, RSTART - 1)) (word ~ /^[A-Z_]+$/ ? "\\fI" word "\\fR" : word)
    }
    return done roff(text)
}

function item(tag, text) {
    print ".TP\n" tag "\n" (text == "" ? "\\&" : roff(text))
}

# The first clause of the description.
function summary(    text) {
    text = description[0] ? description[1] : "A command of Sublet"
    sub(/([.:;] .*|\.)$/, "", text)
    return tolower(substr(text, 1, 1)) substr(text, 2)
}

function print_head(    i) {
    print ".TH " toupper(page) " 1 " date " \"Sublet " version "\" \"Sublet Manual\""
    print ".nh\n.ad l\n.SH NAME\n" roff(page) " \\- " roff(summary()) "\n.SH SYNOPSIS"
    for (i = 1; i <= synopses[0]; i++)
        print (i > 1 ? ".br\n" : "") bold(name) (synopses[i] == "" ? "" : " " pattern(synopses[i]))
    print ".SH DESCRIPTION"
    for (i = 1; i <= description[0]; i++)
        print roff(description[i])
    if (forms[0])
        print ".SH COMMANDS"
    for (i = 1; i <= forms[0]; i++)
        item(pattern(forms[i]), form_help[i])
}

function print_options(    i) {
    print ".SH OPTIONS"
    for (i = 1; i <= options[0]; i++)
        item((letters[i] == "" ? "" : bold(letters[i]) ", ") bold(options[i]) pattern(values[i]),
             option_help[i])
}

function print_pairs(section, lead,    i) {
    for (i = 1; i <= lines[section, 0]; i++) {
        columns(lines[section, i])
        item(bold(left), lead right)
    }
}

# Lines of options, and then further in the reason for them all.
function print_refused(section,    i, names) {
    print "These options of Slurm's are an error."
    for (i = 1; i <= lines[section, 0]; i++) {
        columns(lines[section, i])
        if (lines[section, i] !~ /^   /) {
            names = names (names == "" ? "" : " ") left
        } else {
            item(bold(names), left)
            names = ""
        }
    }
}

function print_verbatim(section,    i) {
    print ".nf"
    for (i = 1; i <= lines[section, 0]; i++)
        print roff(substr(lines[section, i], 3))
    print ".fi"
}

function print_section(section) {
    print ".SH " toupper(section)
    if (section == "Environment")
        print_pairs(section, "sets ")
    else if (section == "Other spellings")
        print_pairs(section, "the same as ")
    else if (section == "Refused options")
        print_refused(section)
    else
        print_verbatim(section)
}

function print_references(    count, commands, pages, i) {
    count = split(others, commands, " ")
    for (i = 1; i <= count; i++)
        if (commands[i] != page)
            add(pages, commands[i])
    for (i = 1; page == "sublet" && i <= forms[0]; i++) {
        split(forms[i], commands, " ")
        add(pages, page "-" commands[1])
    }
    print ".SH SEE ALSO"
    for (i = 1; i <= pages[0]; i++)
        print ".BR " roff(pages[i]) " (1)" (i < pages[0] ? "," : "")
    print ".PP\nThe installation's\n.I share/doc/sublet\nhas a user's guide,\n.IR guide.md ;"
    print "the reference, which starts at\n.IR commands.md ;\nand the differences from Slurm,"
    print ".IR differences.md ."
}

END {
    print_head()
    print_options()
    for (s = 1; s <= sections[0]; s++)
        print_section(sections[s])
    print_references()
}
