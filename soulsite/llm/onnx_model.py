"""A sentence-embedding model in ONNX form, run on this machine."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import httpx2
import numpy as np
from numpy.typing import NDArray

from soulsite.core.errors import Refusal

Vectors = NDArray[np.float32]

TOKENIZER = "tokenizer.json"
WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
MAX_TOKENS = 256
# A batch's memory grows with the square of its length.
TOKENS_PER_BATCH = 1500


def weights_in(folder: Path) -> Path | None:
    """The model's file, if the folder holds all that is needed."""
    found = (folder / name for name in WEIGHTS if (folder / name).is_file())
    return next(found, None) if (folder / TOKENIZER).is_file() else None


def download(name: str, folder: Path, report: Callable[[int, int], None]) -> None:
    """Fetch a model from Hugging Face. `report` gets the bytes so far, and in all."""
    # These libraries are slow to import, and most commands never need them.
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError
    from tqdm import tqdm

    class Progress(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            self.size, self.done = options.get("total") or 0, options.get("initial") or 0
            super().__init__(disable=True)

        def update(self, n: float = 1) -> None:
            self.done += int(n)
            report(self.done, self.size)

    def fetch(file: str) -> bool:
        try:
            # No token: one found on this machine was not given to Soulsite.
            hf_hub_download(name, file, local_dir=folder, token=False, tqdm_class=Progress)
        except RemoteEntryNotFoundError:
            return False
        return True

    try:
        is_complete = fetch(TOKENIZER) and any(map(fetch, WEIGHTS))
    except (OSError, ValueError, httpx2.HTTPError) as error:
        raise Refusal(
            f"{name} could not be downloaded from huggingface.co ({type(error).__name__}). "
            "Check the name and the connection, or give a folder that holds the model."
        ) from None
    if not is_complete:
        raise Refusal(f"{name} has no {TOKENIZER} and ONNX file, so it cannot be run here.")


class OnnxModel:
    def __init__(self, folder: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1  # Indexing must leave a core for the dashboard.
        onnxruntime.disable_telemetry_events()
        try:
            tokenizer = Tokenizer.from_file(folder / TOKENIZER)
            tokenizer.padding = tokenizer.truncation = None
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(weights_in(folder), settings)
        except Exception as error:  # Neither library has a base class for its errors.
            raise Refusal(
                f"The model in {folder} cannot be loaded ({type(error).__name__})."
            ) from None
        self._inputs = [given.name for given in self._session.get_inputs()]

    def embed(self, texts: Sequence[str]) -> Vectors:
        encoded = [self._tokenizer.encode(text).ids for text in texts]
        cut = [
            ids if len(ids) <= MAX_TOKENS else [*ids[: MAX_TOKENS - 1], ids[-1]] for ids in encoded
        ]
        vectors: dict[int, Vectors] = {}
        for batch in _batches(cut):
            vectors.update(zip(batch, self._run([cut[place] for place in batch]), strict=True))
        return np.stack([vectors[place] for place in range(len(texts))])

    def _run(self, batch: list[list[int]]) -> Vectors:
        ids = np.zeros((len(batch), max(map(len, batch))), np.int64)
        mask = np.zeros_like(ids)
        for row, tokens in enumerate(batch):
            ids[row, : len(tokens)], mask[row, : len(tokens)] = tokens, 1
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {name: feed[name] for name in self._inputs})[0]
        pooled = states if states.ndim == 2 else (states * mask[..., None]).sum(axis=1)
        return np.asarray(pooled, np.float32)


def _batches(encoded: list[list[int]]) -> Iterator[list[int]]:
    """Places of texts of like length, so that little of a batch is padding."""
    batch: list[int] = []
    for place in sorted(range(len(encoded)), key=lambda place: len(encoded[place])):
        if batch and (len(batch) + 1) * len(encoded[place]) > TOKENS_PER_BATCH:
            yield batch
            batch = []
        batch.append(place)
    if batch:
        yield batch
