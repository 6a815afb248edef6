#!/usr/bin/env bash
# Run a command with DOCKER_HOST set to a newer engine than Debian 12 has. As root.
#
#   scripts/with-engine.sh docker COMMAND...    Docker from Debian unstable, with the containerd image store
#   scripts/with-engine.sh podman COMMAND...    Podman from conda-forge; needs micromamba
#
# Nothing is installed: the programs are unpacked under ENGINES_CACHE. The engine has its own socket, data and cgroup,
# makes no bridge or firewall rule, and is removed when the command ends. Its data goes under ENGINES_STATE.
set -euo pipefail
[ $# -gt 1 ] || { sed -n '2,8s/^# \?//p' "$0"; exit 2; }
kind=$1
shift
programs=${ENGINES_CACHE:-$HOME/.cache/reprokit-engines}
mkdir -p "$programs"

fetch_docker() {
    local apt=$programs/apt mirror
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    mkdir -p "$apt/lists/partial"
    echo "deb $mirror sid main" >"$apt/sources.list"
    local own=(-qq -o "Dir::Etc::SourceList=$apt/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$apt/lists"
        -o "Dir::Cache=$apt" -o APT::Sandbox::User=root)
    apt-get "${own[@]}" update
    (cd "$apt" && apt-get "${own[@]}" download {docker.io,docker-cli,docker-buildx,containerd}/sid)
    for package in "$apt"/*.deb; do
        dpkg-deb -x "$package" "$apt/unpacked"
    done
    mv "$apt/unpacked" "$programs/docker"
    rm -r "$apt"
}

start_docker() {
    [ -d "$programs/docker" ] || fetch_docker
    export PATH=$programs/docker/usr/bin:$PATH:/usr/sbin DOCKER_CONFIG=$state/client
    mkdir "$DOCKER_CONFIG"
    ln -s "$programs/docker/usr/libexec/docker/cli-plugins" "$DOCKER_CONFIG/"
    cat >"$state/containerd.toml" <<END
version = 3
root = "$state/containerd"
state = "$state/containerd-state"
disabled_plugins = ["io.containerd.cri.v1.images", "io.containerd.cri.v1.runtime", "io.containerd.grpc.v1.cri",
    "io.containerd.nri.v1.nri", "io.containerd.internal.v1.opt"]
grpc.address = "$state/containerd.sock"
END
    echo '{"features": {"containerd-snapshotter": true}}' >"$state/docker.json"
    serve containerd --config "$state/containerd.toml"
    wait_for test -S "$state/containerd.sock"
    # Without a bridge, dockerd deletes docker0. In a network namespace of its own it could not download for a build.
    ! [ -e /sys/class/net/docker0 ] || { echo "Stop the machine's own Docker first: it has a bridge." >&2; exit 1; }
    serve "$programs/docker/usr/sbin/dockerd" --config-file "$state/docker.json" --host "$DOCKER_HOST" \
        --containerd "$state/containerd.sock" --data-root "$state/data" --exec-root "$state/exec" --pidfile "$state/pid" \
        --userland-proxy=false --cgroup-parent "/$name" --cdi-spec-dir "$REPROKIT_TEST_CDI" \
        --bridge=none --iptables=false --ip6tables=false --ip-forward=false --ip-masq=false
}

start_podman() {
    [ -x "$programs/podman/bin/podman" ] || micromamba create --quiet --yes --prefix "$programs/podman" -c conda-forge podman
    export PATH=$PATH:$programs/podman/bin CONTAINERS_CONF=$state/containers.conf CONTAINERS_STORAGE_CONF=$state/storage.conf
    cat >"$CONTAINERS_CONF" <<END
[containers]
default_ulimits = ["nofile=$(ulimit -Hn):$(ulimit -Hn)", "nproc=4096:4096"]
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
lock_type = "file"
runtime = "runc"
tmp_dir = "$state/run/libpod"
conmon_path = ["$programs/podman/bin/conmon"]
cdi_spec_dirs = ["$REPROKIT_TEST_CDI"]
runtimes.runc = ["$programs/podman/bin/runc"]
[network]
network_config_dir = "$state/networks"
END
    printf '[storage]\ndriver = "overlay"\ngraphroot = "%s/data"\nrunroot = "%s/run"\n' "$state" "$state" >"$CONTAINERS_STORAGE_CONF"
    # Podman loads no image without a policy. This is the one that its packages install.
    mkdir -p "$state/.config/containers"
    echo '{"default": [{"type": "insecureAcceptAnything"}]}' >"$state/.config/containers/policy.json"
    # As Docker does, speak plain HTTP to a registry on loopback.
    printf '[[registry]]\nlocation = "127.0.0.1"\ninsecure = true\n' >"$state/.config/containers/registries.conf"
    serve env HOME="$state" "$programs/podman/bin/podman" system service --time=0 "$DOCKER_HOST"
}

# In a mount namespace that they share, so that their mounts go when they do.
serve() {
    if [ -z "$servers" ]; then
        unshare --mount "$@" >>"$state/log" 2>&1 &
    else
        nsenter --mount --target "${servers%% *}" "$@" >>"$state/log" 2>&1 &
    fi
    servers="$! $servers"
}

wait_for() {
    for _ in $(seq 180); do
        "$@" >/dev/null 2>&1 && return
        sleep 1
    done
    tail -n 20 "$state/log" >&2
    exit 1
}

stop() {
    for server in $servers; do
        kill "$server" 2>/dev/null || true
        wait "$server" || true
    done
    rm -rf --one-file-system "$state"
    for group in /sys/fs/cgroup/{,*/}"$name" $podman_groups; do
        find "$group" -depth -type d -exec rmdir {} + 2>/dev/null || true
    done
}

state=$(mktemp -d "${ENGINES_STATE:-/var/tmp}/engine-XXXXXX")
name=${state##*/} servers='' podman_groups=''
# Podman's API takes no default for this group, so it is removed only if nothing had made it before.
if [ "$kind" = podman ] && ! [ -e /sys/fs/cgroup/libpod_parent ] && ! [ -e /sys/fs/cgroup/memory/libpod_parent ]; then
    podman_groups='/sys/fs/cgroup/libpod_parent /sys/fs/cgroup/*/libpod_parent'
fi
trap stop EXIT
export DOCKER_HOST=unix://$state/socket REPROKIT_BASE_IMAGE=reprokit-base:bookworm REPROKIT_TEST_CDI=$state/cdi
mkdir "$REPROKIT_TEST_CDI"
"start_$kind"
wait_for docker version
if [ -f "$programs/base.tar" ]; then
    docker load --quiet --input "$programs/base.tar" >/dev/null
else
    sh "$(dirname "$0")/../images/make-base.sh" >/dev/null
    docker save --output "$programs/base.tar" "$REPROKIT_BASE_IMAGE"
fi
docker info --format "$kind {{.ServerVersion}}, {{.Driver}}, cgroup v{{.CgroupVersion}}"
"$@"
