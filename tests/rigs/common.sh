# shellcheck shell=bash
# What the rigs share. They run as root on x86-64 Debian, and keep their Debian roots between runs.
set -euo pipefail

RIGS=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
REPO=$(realpath "$RIGS/../..")
VENV=${VENV:-$REPO/.venv}
CACHE=${PIDETECT_RIG_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/pidetect-rigs}
declare -A PYTHON_OF=([bookworm]=3.11 [trixie]=3.13)

say() { printf '\n### %s\n' "$*"; }

pip() { "$VENV/bin/pip" --quiet --disable-pip-version-check "$@"; }

# Starts the script again with mounts of its own, so that none outlives it, and makes $SCRATCH.
isolate() {
    ((EUID == 0)) || { echo "The rigs mount and boot Debian roots, so they need root." >&2 && exit 1; }
    if [[ -z ${SCRATCH_OF_RIG:-} ]]; then
        mkdir -p "$CACHE"
        SCRATCH_OF_RIG=$(mktemp -d "$CACHE/run.XXXXXX")
        trap 'rm -rf --one-file-system "$SCRATCH_OF_RIG"' EXIT
        SCRATCH_OF_RIG=$SCRATCH_OF_RIG unshare --mount "$0" "$@"
        exit
    fi
    SCRATCH=$SCRATCH_OF_RIG
}

# cached FOLDER KEY COMMAND...: runs the command afresh, unless it has succeeded before with that key.
cached() {
    local folder=$1 key
    key=$(sha256sum <<<"$2 $(declare -f "$3")")
    shift 2
    [[ ! -e $folder.key || $(<"$folder.key") != "$key" ]] || return 0
    say "Preparing $folder"
    rm -rf --one-file-system "$folder" "$folder.key"
    "$@"
    echo "$key" >"$folder.key"
}

# overlay ROOT: mounts a throw-away copy of it at $SCRATCH/root, with the working tree in /src.
overlay() {
    mkdir "$SCRATCH"/{root,upper,work}
    mount -t overlay overlay -o "lowerdir=$1,upperdir=$SCRATCH/upper,workdir=$SCRATCH/work" "$SCRATCH/root"
    chmod 755 "$SCRATCH/root"
    copy_source "$SCRATCH/root/src"
}

copy_source() {
    mkdir "$1"
    git -c safe.directory="$REPO" -C "$REPO" ls-files -z --cached --others --exclude-standard |
        tar -C "$REPO" --null --ignore-failed-read -T - -c | tar -C "$1" -x
}

# build_reference SOURCE: the host's own build of the same source, for `smoke` to compare with.
build_reference() {
    cp -r "$1" "$SCRATCH/reference"
    pip install --no-deps --target "$SCRATCH/built" "$SCRATCH/reference"
    cp "$SCRATCH"/built/pidetect/kernels/*.so "$SCRATCH/reference/pidetect/kernels"
}

smoke() { (cd "$SCRATCH/reference" && "$VENV/bin/python" -m tests.rigs.smoke "$@"); }

# What an install with the coordinator asks PyPI for, one requirement a line.
requirements() {
    "$VENV/bin/python" - "$REPO/pyproject.toml" <<'EOF'
import sys, tomllib
with open(sys.argv[1], "rb") as file:
    config = tomllib.load(file)
project = config["project"]
print(*config["build-system"]["requires"], *project["dependencies"], sep="\n")
print(*project["optional-dependencies"]["coordinator"], sep="\n")
EOF
}

# fetch_wheels FOLDER SUITE MACHINE REQUIREMENT...: the roots have no network, so this is their PyPI.
fetch_wheels() {
    pip download --dest "$1" --only-binary=:all: --python-version "${PYTHON_OF[$2]}" \
        --platform "manylinux_2_28_$3" --platform "manylinux2014_$3" "${@:4}"
}

# The newest of everything, which would break Bookworm, and the OpenCV that does not.
fetch_all_wheels() {
    fetch_wheels "$@" --requirement <(requirements)
    fetch_wheels "$@" --no-deps 'opencv-python-headless<4.12'
}

offer_wheels() {
    mkdir "$SCRATCH/root/wheels"
    mount --bind -o ro "$1" "$SCRATCH/root/wheels"
    printf '[global]\nno-index = true\nfind-links = /wheels\n' >"$SCRATCH/root/etc/pip.conf"
}
