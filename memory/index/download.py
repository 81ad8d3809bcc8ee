"""An embedding model's files: from a folder, from the user's cache, or else from Hugging Face."""

import logging
from collections.abc import Sequence
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from memory.errors import MnemobotError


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
