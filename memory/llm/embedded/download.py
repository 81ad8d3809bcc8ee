"""Download and convert the embedded model, once for each user of the machine. Importing this is slow."""

import logging
import os
import shutil
from pathlib import Path

from filelock import FileLock
from huggingface_hub import hf_hub_download
from rich.console import Console
from rich.progress import Progress

from memory.llm.embedded.convert import SOURCE_FILES, convert
from memory.llm.model import ModelUnavailableError

REPOSITORY = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
REVISION = "31b70e2e869a7173562077fd711b654946d38674"
NEEDED_GB = 5.3
STDERR = Console(stderr=True)


def fetch(target: Path) -> None:
    """Make the GGUF file, unless another process does so first. It appears only once it is whole."""
    folder = target.parent
    try:
        folder.mkdir(parents=True, exist_ok=True)
        STDERR.out(f"Preparing the embedded model in {folder}. This happens once.", highlight=False)
        with FileLock(target.with_suffix(".lock")):
            if not target.exists():
                _make(target)
    except OSError as error:
        raise ModelUnavailableError(
            f"Cannot write the embedded model to {folder} ({error.strerror}). "
            f"It needs {NEEDED_GB} GB there; XDG_CACHE_HOME chooses another folder."
        ) from error


def _make(target: Path) -> None:
    source = target.with_suffix(".download")
    _download(source)
    partial = source / "partial.gguf"
    try:
        with Progress(console=STDERR) as progress:
            STDERR.show_cursor()  # If this process were killed, a hidden cursor would stay hidden.
            bar = progress.add_task("Converting", total=1)
            for share in convert(source, partial):
                progress.update(bar, completed=share)
    except (ValueError, KeyError) as error:
        shutil.rmtree(source)
        raise ModelUnavailableError(
            "The embedded model's download was damaged. Start again to fetch it anew."
        ) from error
    with partial.open("r+b") as file:
        os.fsync(file.fileno())
    partial.replace(target)
    shutil.rmtree(source)


def _download(folder: Path) -> None:
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    # A download that was killed cannot be resumed, and would otherwise lie there.
    for leftover in folder.rglob("*.incomplete"):
        leftover.unlink()
    try:
        for name in SOURCE_FILES:
            hf_hub_download(REPOSITORY, name, revision=REVISION, local_dir=folder)
    except Exception as error:  # The hub passes on the errors of whichever transport it uses.
        raise ModelUnavailableError(
            f"Could not download {REPOSITORY} from Hugging Face ({type(error).__name__}). Check the network and that "
            f"{folder.parent} has {NEEDED_GB} GB free, or set OPENAI_API_KEY or OPENAI_BASE_URL."
        ) from error
