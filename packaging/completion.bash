# Bash completion for perf-unwind. Commands, options and choices come from the program's --help.

# Prints each option of a command on a line: -q, --quiet, -o=FILE, --weight=period|samples.
_perf_unwind_options() {
    "$@" --help 2>/dev/null |
        sed -nE 's/^  (-[^?]), (--[a-z-]+)(=[^ ]+)?.*/\1\3\n\2\3/p
                 s/^  (    |-\?, )(--[^ ]+).*/\2/p'
}

# Adds the completions of a word that is an option's argument, given its name in the help.
_perf_unwind_argument() {
    case $1 in
    *\|*) mapfile -t COMPREPLY < <(compgen -W "${1//[|A-Z]/ }" -- "$2") ;;
    DIR) compopt -o dirnames ;;
    FILE) compopt -o default ;;
    esac
}

_perf_unwind() {
    local program=${1/#\~/$HOME} word=$2 previous=$3 commands options argument
    COMPREPLY=()
    commands=$("$program" --help 2>/dev/null | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
    if grep -qxF -- "${COMP_WORDS[1]}" <<<"$commands"; then
        options=$(_perf_unwind_options "$program" "${COMP_WORDS[1]}")
    else
        options=$(_perf_unwind_options "$program")
    fi

    # Bash splits --option=value into three words.
    [[ $word != = ]] || word=
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    argument=$(awk -F = -v option="$previous" '$1 == option { print $2 }' <<<"$options")

    if [[ $argument ]]; then
        _perf_unwind_argument "$argument" "$word"
    elif [[ $word == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$(grep -o '^--[^=]*' <<<"$options")" -- "$word")
    else
        ((COMP_CWORD > 1)) || mapfile -t COMPREPLY < <(compgen -W "$commands" -- "$word")
        if [[ ${COMP_WORDS[1]} == record && ($previous == record || $previous == --) ]]; then
            mapfile -t COMPREPLY < <(compgen -c -- "$word")
        fi
        mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$word")
        compopt -o filenames
    fi
}

complete -F _perf_unwind perf-unwind
