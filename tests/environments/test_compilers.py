"""Which sources get a Fortran or a Rust compiler, and what their builds and wheels then need."""

import hashlib
import zipfile

import pytest

from reprokit.environments import crates
from reprokit.environments.distributions import linked_libraries, read_distribution
from tests.support.index import source

MATURIN = {"pyproject.toml": '[build-system]\nrequires = ["maturin"]\n'}
CRATE = b"a crate"
LOCK = f"""
[[package]]
name = "answer"
version = "0.1.0"
checksum = "{hashlib.sha256(CRATE).hexdigest()}"

[[package]]
name = "elsewhere"
version = "1.0.0"
source = "git+https://example.invalid/elsewhere"
"""


def read(tmp_path, files):
    name, content = source("lib", "1.0", files)
    (tmp_path / name).write_bytes(content)
    return read_distribution(tmp_path / name)


@pytest.mark.parametrize(
    ("files", "needs"),
    [
        ({"src/solve.F90": ""}, (True, False, 0)),
        ({"lib/tests/sample.f": ""}, (False, False, 0)),
        (MATURIN | {"src/lib.rs": "", "Cargo.lock": LOCK, "fuzz/Cargo.lock": ""}, (False, True, 2)),
        ({"tools/main.rs": "", "tools/Cargo.lock": LOCK}, (False, False, 0)),
    ],
)
def test_a_compiler_is_for_code_that_the_build_uses(tmp_path, files, needs):
    found = read(tmp_path, files)
    assert (found.has_fortran, found.has_rust, len(found.crates)) == needs


def test_only_crates_with_a_hash_are_fetched(tmp_path, index, monkeypatch):
    monkeypatch.setenv("REPROKIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("REPROKIT_CRATES", index.url)
    index.files["answer-0.1.0.crate"] = CRATE
    fetched = crates.fetch(read(tmp_path, MATURIN | {"src/lib.rs": "", "Cargo.lock": LOCK}).crates)
    assert [file.read_bytes() for file in fetched.values()] == [CRATE]


@pytest.mark.parametrize(
    ("library", "needs"), [(b"libgfortran.so.5", ["libgfortran5"]), (b"libgfortran-040039e1.so.5.0.0", [])]
)
def test_a_wheel_gets_the_fortran_library_unless_it_holds_its_own(tmp_path, library, needs):
    with zipfile.ZipFile(tmp_path / "lib.whl", "w") as wheel:
        wheel.writestr("lib.so", b"\0libc.so.6\0" + library + b"\0")
    assert linked_libraries(tmp_path / "lib.whl") == needs
