#!/bin/sh
# One step of building an environment: install.sh PREFIX [apart FOLDER] ACTION [ARGUMENT...]
#
# After a change that alters what gets installed, raise _REVISION in reprokit/environments/recipe.py.
#
# It runs inside the engine with no network and no privileges. The files that it needs lie beside
# it, already checked against the lock, in a folder that it may fill and that the caller discards.
#
#   PREFIX/env            the interpreter and the case's Python packages
#   PREFIX/node_modules   the case's npm packages
#   PREFIX/native         libtensorflow, for tfjs-node
#   PREFIX/probe          the probe's packages, which the case never sees
set -eu

prefix=$1
shift
input=$(cd "$(dirname "$0")" && pwd)
python=$prefix/env/bin/python
apart=
export HOME="$input/home" TMPDIR="$input/tmp" LC_ALL=C.UTF-8
export PATH="$prefix/env/bin:$input/toolchain/bin:/usr/bin:/bin"
mkdir "$HOME" "$TMPDIR"
cd "$input"

install_conda() { # LIST FOLDER
    { echo @EXPLICIT && sed "s|^|$input/$1/|" "$1.txt"; } >explicit.txt
    # Unpacked on FOLDER's mount, files are linked and not copied. So they keep their times, and their bytecode holds.
    ./micromamba create --quiet --yes --offline --no-rc --no-pyc --root-prefix "$2.mamba" \
        --prefix "$2" --file explicit.txt
    rm -rf "$2.mamba"
}

install_npm() { # LIST FOLDER
    while read -r number place; do
        mkdir -p "$2/$place"
        tar -xzf "$1/$number.tgz" -C "$2/$place" --strip-components=1 --warning=no-unknown-keyword \
            --delay-directory-restore
    done <"$1.txt"
    chmod -R u+rwX,go+rX "$2"
}

install_python() {
    if [ -e uv ]; then
        ./uv pip install --quiet --offline --no-config --no-index --no-deps --cache-dir "$input/uv-cache" \
            --python "$python" "$@"
    else # uv needs Python 3.8
        "$python" -m zipfile -e pip.whl installer
        "$python" installer/pip install --quiet --no-index --no-deps --no-compile --no-cache-dir \
            --disable-pip-version-check --use-pep517 --ignore-installed "$@"
    fi
}

# Some packages ship files that are not valid Python, so failures here are ignored, as pip does.
compile_bytecode() {
    "$python" -I -S -W ignore -m compileall -qq -j "$(nproc)" -x '/(python3[.0-9]*/test|idlelib|tests)/' "$@" || true
}

interpreter() {
    install_conda conda "$prefix/env"
    for wheel in probe/*.whl; do
        "$python" -I -S -m zipfile -e "$wheel" "$prefix/probe"
    done
    install_npm probe-npm "$prefix/probe/node_modules"
    compile_bytecode "$prefix/probe" "$("$python" -I -S -c 'import os; print(os.path.dirname(os.__file__))')"
}

site_packages() {
    "$python" -I -S -c 'import sysconfig; print(sysconfig.get_path("purelib"))'
}

# Python packages go under FOLDER and not under PREFIX, to be linked into environments.
apart() { # FOLDER ACTION [ARGUMENT...]
    apart=$1
    shift
    "$@"
}

wheels() { # NAME...
    (cd wheels && "$python" -I -S -B -W ignore ../install_wheels.py "$prefix" "$apart" "$@")
}

sources() {
    if [ -e compiler.txt ]; then
        install_conda compiler "$input/toolchain"
        # Python.h of 3.6 to 3.10 wants crypt.h, which the compiler's own sysroot lacks.
        export CPATH="$input/toolchain/include"
        # Python's recorded flags link against the system's libc-dev, which the base does not have.
        export CC=gcc CXX=g++ LDSHARED="gcc -shared" LDCXXSHARED="g++ -shared"
    fi
    install_python ${apart:+--prefix "$apart/env"} --find-links build sources/*
    rm -f "${apart:-$prefix}/env/.lock"
    compile_bytecode "${apart:-$(site_packages)}"
}

modules() {
    install_npm npm "$prefix/node_modules"
    if [ -e native.txt ]; then
        binding
    fi
}

# tfjs-node's install script would download this addon and libtensorflow.
binding() {
    install_conda compiler "$input/toolchain"
    install_conda native "$prefix/native"
    cd "$prefix/node_modules/@tensorflow/tfjs-node"
    napi=$(node -p 'Math.max(...require("./package.json").binary.napi_versions.filter(v => v <= process.versions.napi))')
    mkdir -p "lib/napi-v$napi"
    g++ -shared -fPIC -O1 -w -std=c++17 -DNODE_GYP_MODULE_NAME=tfjs_binding binding/*.cc \
        -I "$prefix/env/include/node" -I "$prefix/native/include" \
        -L "$prefix/native/lib" -Wl,-rpath,"$prefix/native/lib" -ltensorflow \
        -o "lib/napi-v$napi/tfjs_binding.node"
    node -e 'require(".")'
}

check_libraries() {
    LD_LIBRARY_PATH=$prefix/env/lib$(printf ':%s' "$(site_packages)"/nvidia/*/lib) \
        "$python" -I -S -c 'import ctypes, sys; list(map(ctypes.CDLL, sys.argv[1:]))' "$@"
}

"$@"
