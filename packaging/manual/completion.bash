# shellcheck shell=bash
# Bash completion for Sublet's commands. The build adds a function _sublet_describe_COMMAND, which
# sets these from the command's --help:
#
#   options   by each spelling, such as -p, the long one with its value: --partition=LIST
#   forms     what the operands may be, such as "show node [NODES]"
#   fields    the names that formats take
#
# Users choose the names of jobs and files, so no candidate goes through compgen -W, which expands.

# _sublet_offer CANDIDATE...: those that begin with $typed follow $head.
_sublet_offer() {
    local candidate
    for candidate; do
        [[ $candidate && ${candidate,,} == "${typed,,}"* ]] || continue
        [[ $typed != -* || $candidate == "$typed"* ]] || continue
        printf -v candidate %q "$candidate"
        COMPREPLY+=("$head$candidate")
    done
}

# _sublet_offer_output COMMAND...: commands wait for a scheduler that is down; a prompt must not.
_sublet_offer_output() {
    local lines
    mapfile -t lines < <(timeout 2 "$@" 2>/dev/null </dev/null | sort -u)
    _sublet_offer "${lines[@]}"
}

# _sublet_offer_local file|directory|command|user
_sublet_offer_local() {
    local found
    mapfile -t found < <(compgen -A "$1" -- "$typed")
    COMPREPLY+=("${found[@]/#/"$head"}")
    compopt -o filenames 2>/dev/null
}

_sublet_offer_jobs() {
    local whose=(--me)
    ((EUID != 0)) || whose=()
    _sublet_offer_output squeue -h "${whose[@]}" -o "$1"
}

# _sublet_offer_value NAME=PLACEHOLDER: of an option, or of an operand after a keyword.
_sublet_offer_value() {
    local choices
    if [[ $typed == *,* ]]; then
        head+=${typed%,*}, typed=${typed##*,}
    fi
    case $1 in
    *=*\|*)
        IFS='|' read -ra choices <<<"${1#*=}"
        _sublet_offer "${choices[@]}"
        ;;
    [Pp]artition*=*) _sublet_offer_output sinfo -h -o %R ;;
    *=NODES) _sublet_offer_output sinfo -h -N -o %N ;;
    *=ID | *=IDS | *=JOB*) _sublet_offer_jobs %F ;;
    name=*) _sublet_offer_jobs %j ;;
    user=* | *=USER | *=USERS) _sublet_offer_local user ;;
    state=* | states=*)
        if [[ $command == sinfo ]]; then
            _sublet_offer idle mixed allocated draining drained down
        else
            _sublet_offer PENDING RUNNING SUSPENDED COMPLETING COMPLETED CANCELLED FAILED TIMEOUT \
                OUT_OF_MEMORY NODE_FAIL PREEMPTED DEADLINE
        fi
        ;;
    *=FIELDS) _sublet_offer "${fields[@]}" ;;
    *=DIR | *=FOLDER) _sublet_offer_local directory ;;
    *=FILE | *=PATTERN | *=SCRIPT | *=TRACE | *=ARGUMENT | *=FROM | *=TO) _sublet_offer_local file ;;
    *=COMMAND) _sublet_offer_local command ;;
    esac
}

# _sublet_offer_part PART BEFORE: a word of a form, without its brackets, and the word before it.
_sublet_offer_part() {
    local keywords
    if [[ $1 == *=* && ${typed,,} == *=* ]]; then
        local key=${1%%=*}
        [[ ${typed,,} == "${key,,}="* ]] || return
        local head=${typed%%=*}= typed=${typed#*=}
        _sublet_offer_value "$1"
    elif [[ $1 == *=* ]]; then
        [[ $1 != *[a-z]*=* ]] || _sublet_offer "${1%%=*}="
    elif [[ $1 == *[a-z]* ]]; then
        IFS='|' read -ra keywords <<<"$1"
        _sublet_offer "${keywords[@]}"
    else
        local head=$head typed=$typed
        _sublet_offer_value "$2=$1"
    fi
}

# _sublet_offer_form FORM: what may follow $operands, if they begin as the form does.
_sublet_offer_form() {
    local parts part i last
    read -ra parts <<<"${1//[][]/}"
    last=$((${#parts[@]} - 1))
    for ((i = 0; i < ${#operands[@]} && i <= last; i++)); do
        part=${parts[i]}
        [[ $part != *[a-z]* || $part == *=* || "|$part" == *"|${operands[i]}"* ]] || return
        [[ $part != *... ]] || break
    done
    ((i <= last)) && _sublet_offer_part "${parts[i]%...}" "${parts[i > 0 ? i - 1 : 0]}"
}

# Finds $operands among the words, and in $awaiting the option whose value comes next.
_sublet_read_words() {
    local word letters
    for word; do
        if [[ $awaiting ]]; then
            awaiting=
        elif [[ $options_ended || $word != -?* ]]; then
            operands+=("$word")
            [[ ${forms[*]} != *ARGUMENT* ]] || options_ended=yes
        elif [[ $word == -- ]]; then
            options_ended=yes
        elif [[ $word == --* ]]; then
            [[ ${options[$word]-} != *[^[]=* ]] || awaiting=${options[$word]}
        else
            letters=${word#-}
            while [[ ${#letters} -gt 1 && ${options[-${letters:0:1}]-} != *=* ]]; do
                letters=${letters:1}
            done
            [[ ${options[-$letters]-} != *[^[]=* ]] || awaiting=${options[-$letters]}
        fi
    done
}

_sublet_offer_options() {
    local option
    for option in "${!options[@]}"; do
        [[ $option == --* ]] || continue
        [[ ${options[$option]} != *[^[]=* ]] || option+='='
        _sublet_offer "$option"
    done
}

_sublet_offer_next() {
    local form option=${typed%%=*}
    if [[ $awaiting ]]; then
        _sublet_offer_value "${awaiting#--}"
    elif [[ $options_ended || $typed != -* ]]; then
        for form in "${forms[@]}"; do _sublet_offer_form "$form"; done
    elif [[ $typed == --*=* ]]; then
        head=$option= typed=${typed#*=} option=${options[$option]-}
        [[ $option != *\[=* ]] || option=${option/\[/} option=${option%]}
        _sublet_offer_value "${option#--}"
    else
        _sublet_offer_options
    fi
}

# COMP_WORDS is also cut at "=" and ":", so the line is read anew.
_sublet_complete() {
    local words command=${1##*/} typed head='' awaiting='' options_ended=''
    local -A options=()
    local forms=() fields=() operands=()
    # shellcheck disable=SC2162  # A backslash quotes, as on the command line.
    IFS=$' \t\n' read -a words <<<"${COMP_LINE:0:COMP_POINT}."
    typed=${words[-1]%.}
    words=("${words[@]:1:${#words[@]}-2}")
    if declare -F "_sublet_describe_$command-${words[0]-}" >/dev/null; then
        command+=-${words[0]} words=("${words[@]:1}")
    fi
    "_sublet_describe_$command"
    _sublet_read_words "${words[@]}"

    local kept=${typed%"${typed##*[=:]}"}
    COMPREPLY=()
    _sublet_offer_next
    COMPREPLY=("${COMPREPLY[@]#"$kept"}")
    [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null
    return 0
}
