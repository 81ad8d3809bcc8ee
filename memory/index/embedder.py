"""The embedding model: found or downloaded at first use, and run off the event loop."""

import asyncio
import logging
import os
import re
import sys
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from tokenizers import Tokenizer

from memory.errors import MnemobotError
from memory.index.bert import Bert
from memory.store.packing import Floats, Ints, normalised

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_CHOICES = {"multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"}

MAX_TOKENS = 256
# More than any MAX_TOKENS tokens cover; it spares the tokenizer the rest of a huge text.
MAX_CHARS = 4000
# Small batches stay in the processor's cache, and waste little on padding.
BATCH_TOKENS = 256
# In tokens, of a whole batch. One more run of the model costs about as much.
MOST_PADDING = 12
MAX_THREADS = 8
# A tenth of an ordinary thread's share. With much less, it might be left waiting while it holds the interpreter's lock.
BULK_NICENESS = 10
WEIGHT_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx", "model.safetensors")


_threads = ThreadPoolExecutor(thread_name_prefix="embedding")
_loading = threading.Lock()


class Embedder:
    """`name` is `multilingual`, a Hugging Face model or a folder. A process loads each model once."""

    def __init__(self, name: str | None = None) -> None:
        self.name = _CHOICES.get(name.lower(), name) if name else DEFAULT_MODEL

    @property
    def english_only(self) -> bool:
        """Whether it is known to read no other language. A model that the operator chose is trusted."""
        return self.name == DEFAULT_MODEL

    async def embed(self, texts: Sequence[str]) -> Floats:
        """Return a unit vector for each text. Calls run side by side, so a short one never queues behind a long one."""
        return await asyncio.wrap_future(self.start(texts))

    def start(
        self,
        texts: Sequence[str],
        slips: Mapping[str, Sequence[str]] | None = None,
        as_written: Future[Floats] | None = None,
    ) -> Future[Floats]:
        """Begin the same from any thread.

        `slips` gives words that may be misspelt, with what they may mean. If none is, work that has begun on the texts
        `as_written` is not done again.
        """

        def work() -> Floats:
            meant = [self._respelt(text, slips or {}) for text in texts]
            return as_written.result() if as_written and meant == [*texts] else self.encode(meant)

        return as_written if as_written and not slips else _threads.submit(work)

    def _respelt(self, text: str, slips: Mapping[str, Sequence[str]]) -> str:
        """A model reads a misspelt word in more pieces than the right one. A word that it knows well is left alone."""
        for word, meant in slips.items():
            with _loading:
                encoder = _encoder(self.name)
            if (best := min((word, *meant), key=encoder.pieces)) != word:
                text = re.sub(rf"(?i)\b{re.escape(word)}\b", best, text)
        return text

    def encode(self, texts: Sequence[str], *, bulk: bool = False) -> Floats:
        """Do the same and wait for it. `bulk` work gives way to all else."""
        with _loading:
            encoder = _encoder(self.name)
        return encoder.encode(texts, bulk=bulk)


class Encoder:
    """Turns texts into unit vectors. Any number of threads may use one at once."""

    def __init__(self, source: str) -> None:
        weights = model_file(source, WEIGHT_FILES)
        vocabulary = model_file(source, ["tokenizer.json"])
        config = None if weights.suffix == ".onnx" else model_file(source, ["config.json"])
        try:
            self._tokenizer = Tokenizer.from_file(str(vocabulary))
            self._network = Bert(weights, config) if config else _Onnx(weights)
        except Exception as error:  # The libraries raise bare exceptions.
            raise MnemobotError(
                f"Cannot load the embedding model in {vocabulary.parent} ({type(error).__name__}): "
                "delete that folder to download it again, or change MNEMOBOT_EMBEDDER."
            ) from error
        self._threads = ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS), "embedder", _give_way)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)

    def encode(self, texts: Sequence[str], *, bulk: bool = False) -> Floats:
        """Return one row for each text: the mean of its tokens' vectors. `bulk` work takes every core that is idle."""
        tokens = [self._tokenizer.encode(text[:MAX_CHARS].encode(errors="replace").decode()).ids for text in texts]
        if len(tokens) == 1 and not bulk:
            return self._pooled(tokens)
        batches = _batches([len(ids) for ids in tokens])
        work = ([tokens[text] for text in batch] for batch in batches)
        done = self._threads.map(self._pooled, work) if bulk else map(self._pooled, work)
        rows = dict(zip(chain(*batches), chain(*done), strict=True))
        return np.array([rows[text] for text in range(len(texts))], np.float32)

    def pieces(self, word: str) -> int:
        """Count a word's tokens."""
        return len(self._tokenizer.encode(word).ids)

    def _pooled(self, tokens: list[list[int]]) -> Floats:
        padding = [[0] * (len(tokens[-1]) - len(own)) for own in tokens]
        ids = np.array([own + rest for own, rest in zip(tokens, padding, strict=True)], np.int64)
        mask = np.array([[1] * len(own) + rest for own, rest in zip(tokens, padding, strict=True)], np.int64)
        return normalised(np.einsum("btd,bt->bd", self._network(ids, mask), mask.astype(np.float32)))


class _Onnx:
    def __init__(self, path: Path) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime  # It reads that variable as it loads.

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        # A batch to a core is quicker than sharing each batch out, and leaves no idle threads spinning.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self._inputs = [item.name for item in self._session.get_inputs()]

    def __call__(self, ids: Ints, mask: Ints) -> Floats:
        given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0}
        states: Floats = self._session.run(None, {name: given[name] for name in self._inputs})[0]
        return states


_encoder = cache(Encoder)


def model_file(source: str, names: Sequence[str]) -> Path:
    """Return the first of these files that the model has. Once one is cached, the network is not used."""
    if Path(source).is_dir():
        found = next((path for name in names if (path := Path(source, name)).is_file()), None)
        if found is None:
            raise MnemobotError(f"{source} has no {' or '.join(names)}: point MNEMOBOT_EMBEDDER at a model's folder.")
        return found
    try:
        cached = next((hit for name in names if isinstance(hit := try_to_load_from_cache(source, name), str)), None)
    except ValueError as error:
        raise MnemobotError(
            f"MNEMOBOT_EMBEDDER is {source!r}: give `multilingual`, a Hugging Face model as owner/name, or a folder."
        ) from error
    return Path(cached) if cached else _download(source, names)


def _download(source: str, names: Sequence[str]) -> Path:
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    failure = ""
    for name in names:
        try:
            return Path(hf_hub_download(source, name))
        except Exception as error:  # noqa: BLE001 - the hub passes on the errors of whichever transport it uses.
            failure = type(error).__name__
    raise MnemobotError(
        f"Could not download the embedding model {source} from Hugging Face ({failure}): "
        "check the network, the free disk space and MNEMOBOT_EMBEDDER."
    )


def _give_way() -> None:
    """Lower this thread's priority. Only Linux keeps one for each thread."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.nice(BULK_NICENESS)


def _batches(lengths: list[int]) -> list[list[int]]:
    """Group texts of like length, shortest first."""
    batches: list[list[int]] = []
    for text in sorted(range(len(lengths)), key=lengths.__getitem__):
        last, length = batches[-1] if batches else [], lengths[text]
        padding = sum(length - lengths[other] for other in last)
        if not last or padding > MOST_PADDING or (len(last) + 1) * length > BATCH_TOKENS:
            batches.append([])
        batches[-1].append(text)
    return batches
