# Shared by the scripts beside it, which source it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export PATH="$root/.venv/bin:$PATH"

say() { echo "banditgrid: $*" >&2; }

find_python() {
    for python in python3 python3.{14,13,12,11}; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$python"
            return
        fi
    done
    say "Python 3.11 or later is needed"
    return 1
}

# install_package EXTRAS [PIP OPTION...]: fill .venv, unless that was done for the same dependencies.
install_package() {
    local python stamp="$root/.venv/installed$1" wanted
    wanted=$(cat "$root/pyproject.toml" "$root/constraints.txt" | cksum)
    [[ -f $stamp && $(<"$stamp") == "$wanted" ]] && return
    say "installing banditgrid and its pinned dependencies in $root/.venv"
    if [[ ! -x $root/.venv/bin/pip ]]; then
        python=$(find_python)
        "$python" -m venv "$root/.venv"
    fi
    pip install --quiet --disable-pip-version-check --constraint "$root/constraints.txt" --editable "$root$1" "${@:2}" >&2
    echo "$wanted" >"$stamp"
}
