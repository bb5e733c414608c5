# shellcheck shell=bash
# Getting what is missing from Debian's archive. For other scripts to source.

packages_file=$(dirname "$(realpath "${BASH_SOURCE[0]}")")/packages.txt

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# missing_packages TASK...: prints the packages of those tasks that are not installed.
missing_packages() {
    local task packages
    while read -r task packages; do
        [[ " $* " != *" $task "* ]] || tr -s ' ' '\n' <<<"$packages"
    done <"$packages_file" | sort -u | comm -23 - <(
        dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p' | sort -u
    )
}

# install_packages TASK...
install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "${0##*/}: this is not Debian; install the likes of $packages_file yourself" >&2
        return
    fi
    local missing
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || die "some packages are missing; as root, run: apt-get install ${missing[*]}"
    echo "Installing ${missing[*]}" >&2
    # Some unrelated source may be broken, so it is the installation that decides.
    apt-get update -qq >&2 || true
    DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
        -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0 "${missing[@]}" >/dev/null </dev/null ||
        die "cannot install the packages; Debian 12 has them all"
}

known_mirror() {
    # shellcheck disable=SC2016  # This is apt's placeholder.
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p | grep .
}

# Prints the address from which apt gets Debian itself.
debian_mirror() {
    known_mirror && return
    apt-get update -qq >&2 || true
    known_mirror || die "apt knows no Debian mirror; check its sources, and run apt-get update"
}
