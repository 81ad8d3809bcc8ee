import subprocess
import sys
from types import SimpleNamespace

import numpy as np

from memory.index.chroma import Chroma
from memory.records.audience import Scope
from memory.records.entries import Kind
from memory.store.packing import pack_rows

VECTORS = np.random.default_rng(1).standard_normal((1100, 16)).astype(np.float32)


def chunks(numbers):
    return [SimpleNamespace(id=n, channel=1, kind=Kind.JOURNAL, vector=pack_rows(VECTORS[[n]])[0]) for n in numbers]


def test_a_new_index_holds_none_of_the_processs_memory(tmp_path):
    chroma = Chroma(tmp_path)
    chroma.apply(chunks([0]))
    chroma.close()
    written = [path.read_bytes() for name in ("data_level0.bin", "length.bin") for path in tmp_path.rglob(name)]
    assert [set(data) for data in written] == [{0}, {0}]


def test_blanking_spares_the_vectors_that_are_on_disk(tmp_path):
    for numbers in (range(1050), range(1050, 1100), ()):
        chroma = Chroma(tmp_path)
        chroma.apply(chunks(numbers))
        assert chroma.nearest(Scope(1, 1, frozenset({1}), True), VECTORS[700], [Kind.JOURNAL], 1) == [700]
        chroma.close()


def test_chroma_loads_beside_an_env_file_that_it_could_not_read(tmp_path):
    (tmp_path / ".env").write_text("NAME=Zoë", encoding="utf-16")

    def loads(code):
        return (
            subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, check=False).returncode == 0
        )

    assert loads("from memory.index import chroma; chroma.library()")
    assert not loads("import chromadb"), "Chroma copes now: import it plainly in memory/index/chroma.py"
