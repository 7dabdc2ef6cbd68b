"""An embedding model on this machine, run by fastembed."""

import json
import shutil
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import httpx2
import numpy as np

from soulsite.core.errors import Refusal
from soulsite.llm.embedding_families import family_of
from soulsite.llm.failures import parse_body

if TYPE_CHECKING:
    from fastembed import TextEmbedding

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
TOKENIZER = "tokenizer.json"
CONFIGS = ("config.json", "tokenizer_config.json", "special_tokens_map.json")
WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
POOLING = "1_Pooling/config.json"
_POOLINGS = {"pooling_mode_cls_token": "CLS", "pooling_mode_lasttoken": "LAST_TOKEN"}
# For a model that fastembed does not know, whose folder need hold no settings.
SETTINGS = {"model_max_length": 256, "pad_token": "[PAD]", "pad_token_id": 0}


@cache
def known_model(name: str) -> dict[str, Any] | None:
    """What fastembed knows of a model: its files, and with them its pooling."""
    if name == DEFAULT_MODEL:  # Most commands are spared the slow import.
        return None
    from fastembed import TextEmbedding

    listed = (one for one in TextEmbedding.list_supported_models() if one["sources"]["hf"])
    return next((one for one in listed if one["model"].lower() == name.lower()), None)


def _weights_of(name: str) -> Sequence[str]:
    return [known["model_file"]] if (known := known_model(name)) else WEIGHTS


def weights_in(name: str, folder: Path) -> Path | None:
    """The model's file, if the folder holds all that is needed."""
    found = (folder / file for file in _weights_of(name) if (folder / file).is_file())
    return next(found, None) if (folder / TOKENIZER).is_file() else None


def pooling_of(name: str, folder: Path | None) -> str:
    """As the folder's sentence-transformers settings have it, or else the model's family."""
    has_settings = folder and (folder / POOLING).is_file()
    modes = parse_body((folder / POOLING).read_bytes()) if folder and has_settings else None
    if not isinstance(modes, dict):
        return family_of(name).pooling or "MEAN"
    return next((pooling for mode, pooling in _POOLINGS.items() if modes.get(mode)), "MEAN")


def download(name: str, folder: Path, report: Callable[[int, int], None]) -> None:
    """Fetch a model from Hugging Face. `report` gets the bytes so far, and in all.

    fastembed's own download would send this machine's Hugging Face token, and shows no progress.
    """
    # These libraries are slow to import, and most commands never need them.
    from huggingface_hub import hf_hub_download, list_repo_files
    from tqdm import tqdm

    class Progress(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            self.size, self.done = options.get("total") or 0, options.get("initial") or 0
            super().__init__(disable=True)

        def update(self, n: float = 1) -> None:
            self.done += int(n)
            report(self.done, self.size)

    known = known_model(name)
    repo = known["sources"]["hf"] if known else name
    try:
        # No token: one found on this machine was not given to Soulsite.
        offered = list_repo_files(repo, token=False)
        weights = next((file for file in _weights_of(name) if file in offered), "")
        if not (weights and TOKENIZER in offered):
            raise Refusal(f"{name} has no {TOKENIZER} and ONNX file, so it cannot be run here.")
        extras = (*CONFIGS, *known["additional_files"]) if known else (POOLING, f"{weights}_data")
        for file in (*extras, TOKENIZER, weights):  # The weights last, as they mark it as ready.
            if file in offered:
                hf_hub_download(repo, file, local_dir=folder, token=False, tqdm_class=Progress)
    except (OSError, ValueError, httpx2.HTTPError) as error:
        raise Refusal(
            f"{name} could not be downloaded from huggingface.co ({type(error).__name__}). "
            "Check the name and the connection, or give a folder that holds the model."
        ) from None


@lru_cache(maxsize=1)
def load(name: str, folder: Path) -> "TextEmbedding":
    import onnxruntime
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    onnxruntime.disable_telemetry_events()
    with TemporaryDirectory() as scratch:
        try:
            if not known_model(name):
                weights = str(weights_in(name, folder.absolute()))
                pooling = PoolingType[pooling_of(name, folder)]
                name, source = scratch, ModelSource(url="unused")
                TextEmbedding.add_custom_model(name, pooling, True, source, 0, weights)
                folder = Path(shutil.copy(folder / TOKENIZER, scratch)).parent
                for config in CONFIGS[:2]:
                    (folder / config).write_text(json.dumps(SETTINGS))
            model = TextEmbedding(
                name,
                cache_dir=scratch,
                specific_model_path=str(folder),
                providers=["CPUExecutionProvider"],
                threads=1,  # Indexing must leave a core for the dashboard.
            )
            _give_positions(model.model)
        except Exception as error:  # These libraries have no base class for their errors.
            raise Refusal(
                f"The embedding model cannot be loaded ({type(error).__name__})."
            ) from None
    return model


def _give_positions(runner: Any) -> None:
    """Some exports take `position_ids`, which fastembed never supplies."""
    session = getattr(runner, "model", None)
    if not session or all(one.name != "position_ids" for one in session.get_inputs()):
        return
    prepare = runner._preprocess_onnx_input

    def with_positions(given: dict[str, Any], **options: Any) -> Any:
        positions = np.indices(given["input_ids"].shape, np.int64)[1]
        return prepare(given | {"position_ids": positions}, **options)

    runner._preprocess_onnx_input = with_positions
