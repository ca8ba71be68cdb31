"""Fetches a model's tokenizer and weights from the Hugging Face Hub, once."""

import logging
from collections.abc import Sequence
from pathlib import Path

import huggingface_hub

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.text.vectors.model_folder import TOKENIZER, WEIGHTS

logger = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 10


def fetch_model(name: str) -> Path:
    """The model's folder in the Hub's own cache. Once it is there, the network is not used."""
    advice = (
        "Use --embeddings=FILE (GloVe or word2vec vectors, or a model's folder) or "
        "--embeddings=random."
    )
    return _fetch(name, (TOKENIZER, WEIGHTS), "for its word vectors", advice)


def fetch_encoder(name: str, wanted: Sequence[str]) -> Path:
    return _fetch(name, wanted, "as the encoder", "Give --encoder a model's folder, or none.")


def _fetch(name: str, wanted: Sequence[str], purpose: str, advice: str) -> Path:
    try:
        return _cached_folder(name, wanted) or _download(name, wanted, purpose)
    except Exception as error:  # The Hub's client raises its HTTP library's errors too.
        raise SkipFlowError(f"{name}: is not a file here, and {_cause(error)}. {advice}") from error


def _cached_folder(name: str, wanted: Sequence[str]) -> Path | None:
    paths = [huggingface_hub.try_to_load_from_cache(name, file) for file in wanted]
    return Path(str(paths[0])).parent if all(isinstance(path, str) for path in paths) else None


def _download(name: str, wanted: Sequence[str], purpose: str) -> Path:
    # Offline, a download retries for half a minute. Asking for the sizes fails at once.
    urls = [huggingface_hub.hf_hub_url(name, file) for file in wanted]
    size = sum(
        huggingface_hub.get_hf_file_metadata(url, timeout=_TIMEOUT_SECONDS).size or 0
        for url in urls
    )
    logger.info(f"Downloading {name} ({size / 1e6:.0f} MB) {purpose}, once.")
    paths = [huggingface_hub.hf_hub_download(name, file) for file in wanted]
    return Path(paths[-1]).parent


def _cause(error: Exception) -> str:
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in (401, 403, 404) or isinstance(error, huggingface_hub.errors.HFValidationError):
        return f"Hugging Face has no public model of that name with {TOKENIZER} and {WEIGHTS}"
    detail = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
    return f"it cannot be downloaded from Hugging Face ({detail})"
