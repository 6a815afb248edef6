#!/bin/sh
# Keeps an engine's store, which is the current folder: store.sh ACTION [ARGUMENT...]
#
#   store/KEY/prefix          a part: the interpreter, one wheel, the source packages or the npm packages
#   environments/ID/prefix    hard links to the files of its parts
#   jobs/OWNER                the drafts that a process is making, and what it is deleting
#
# Beside each prefix are a `description`, which starts with its own bytes, and a `checksum` of both.
# The files are a stranger's. None of them is run here, and no link among them is followed.
set -eu
export LC_ALL=C
umask 022

checksum() { # FOLDER [PATH TO LEAVE OUT]
    # With no sandbox, Python and Numba add to the bytecode of the environment that they run in.
    [ -e "$1/unshared" ] && skipped=__pycache__ || skipped=
    # Whole seconds, which survive an archive of the cache.
    find "$1/prefix" \( -name "$skipped" -o -path "$1/prefix/${2:-.}" \) -prune \
        -o -type f -printf '%P %s %Ts %m\n' -o -printf '%P %l\n' |
        sort - "$1/description" | sha256sum
}

# Names those that are not there, or not as they were made.
missing() { # FOLDER...
    for folder; do
        [ -f "$folder/checksum" ] && read -r kept <"$folder/checksum" && [ "$kept" = "$(checksum "$folder")" ] ||
            echo "$folder"
    done
}

seal() { # FOLDER WORDS [BYTES]
    size=${3:-$(du -sB1 "$1")}
    printf '%s %s\n' "${size%%[!0-9]*}" "$2" >"$1/description"
    checksum "$1" >"$1/checksum"
}

# It gets its name by one rename, when it is whole. Another machine's build may have come first.
publish() { # DRAFTS DRAFT FOLDER
    if [ -n "$(missing "$3")" ]; then
        [ -d "${3%/*}" ] || mkdir -p "${3%/*}"
        discard "$1" "$3"
        mv -T "$2" "$3" || [ -d "$3" ]
    fi
}

add() { # DRAFTS [FILES PART WORDS]...
    drafts=$1
    shift
    while [ $# -gt 0 ]; do
        draft=$drafts/${2##*/}
        [ ! -L "$1" ]
        [ ! -L "$1/env" ] || rm "$1/env" # it gets mounted, which would follow it
        chmod -R u+rwX,go+rX "$1"
        mkdir "$draft"
        mv -T "$1" "$draft/prefix"
        seal "$draft" "$3"
        publish "$drafts" "$draft" "$2"
        shift 3
    done
}

# A later part's file replaces an earlier one's.
link_parts() { # DRAFT WORDS PART...
    draft=$1 words=$2
    shift 2
    mkdir "$draft"
    for part; do
        cp --archive --link --remove-destination -T "$part/prefix" "$draft/prefix"
    done
    seal "$draft" "$words" $((4096 * $(find "$draft" -type d -printf . | wc -c)))
}

# An environment with files of its own, which are installed where they will stay.
begin_unshared() { # DRAFTS FOLDER
    discard "$1" "$2"
    mkdir -p "$2/prefix"
    touch "$2/unshared"
}

own_bytes() { # FOLDER
    case $1 in
    store/*) du -sB1 "$1" ;;
    *) find "$1" -type f -links 1 -print0 | du -cB1 --files0-from=- | tail -n1 ;;
    esac | cut -f1
}

# Only folders that are named like a key are ours: the cache may be a folder that holds other things.
list() {
    key=[0-9a-f][0-9a-f][0-9a-f][0-9a-f]
    for folder in environments/$key$key$key$key store/$key$key$key$key; do
        if [ -d "$folder" ]; then
            line=
            [ -f "$folder/checksum" ] && read -r line <"$folder/description" || true
            case $line in
            [0-9]*' '*) printf '%s\n' "$folder $line" ;;
            *) # It is damaged, unfinished or of an earlier release. Measuring takes long, so that is done once.
                [ -s "$folder/size" ] || own_bytes "$folder" | tee "$folder/size" >/dev/null || true
                echo "$folder $(tr -cd 0-9 <"$folder/size")"
                ;;
            esac
        fi
    done
}

discard() { # DRAFTS FOLDER...
    trash=$1
    shift
    for folder; do
        [ ! -e "$folder" ] || mv -T "$folder" "$trash/${folder##*/}.$$" # it needs no room on a full disk
    done
}

end_jobs() { # FOLDER...
    [ ! -d "$1/drafts" ] || mv -T "$1/drafts" "$1/ended"
    rm -rf "$@" || { chmod -R u+rwX "$@" && rm -rf "$@"; }
}

"$@"
