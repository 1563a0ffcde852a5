"""Getting a torch encoder and its tokenizer from a name or a folder, and storing it again."""

from pathlib import Path
from typing import Any

import orjson
import torch
from transformers import AutoModel, AutoTokenizer

from bmas_cli.errors import BmasError, UsageError
from bmas_cli.models import encoder_files as files
from bmas_cli.models.catalog_encoders import BACKBONES
from bmas_cli.models.folder import BUNDLED, MANIFEST, open_folder
from bmas_cli.models.hub import from_hub, load_config, load_network
from bmas_cli.models.tokens import TOKENIZER, Reader

_PEFT_PREFIX = "base_model.model."
# The options of PEFT that change how an adapter is merged.
_BEYOND_LORA = ("use_rslora", "use_dora", "rank_pattern", "alpha_pattern", "fan_in_fan_out", "lora_bias")


def locate(name: str) -> str:
    """The hub name or folder for a `--backbone`. bundled:NAME is the encoder of a bundled model."""
    if name.startswith("bundled:"):
        name = str(BUNDLED / name.removeprefix("bundled:"))
    if (Path(name) / MANIFEST).exists() and open_folder(Path(name)).manifest.kind != "encoder":
        raise UsageError(f"{name} holds no encoder; give --backbone a transformer model")
    return BACKBONES.get(name) or (str(Path(name).resolve()) if Path(name).is_dir() else name)


def adapter_of(source: str) -> dict[str, Any] | None:
    """The configuration of the adapter at `source`, if it is one."""
    path = Path(source) / files.ADAPTER_CONFIG
    if not path.exists():
        return None
    adapter = files.read_json(path)
    if adapter.get("peft_type") != "LORA" or any(map(adapter.get, _BEYOND_LORA)):
        raise UsageError(f"{source} is not a plain LoRA adapter; merge it with PEFT's merge_and_unload, and name that")
    return adapter


def adapter_weights(source: str) -> dict[str, torch.Tensor]:
    """An adapter's matrices, by the names of the layers that they belong to."""
    weights = files.load_weights(Path(source) / files.ADAPTER)
    return {name.removeprefix(_PEFT_PREFIX): torch.from_numpy(array) for name, array in weights.items()}


def _without_pooler(backbone: Any) -> Any:
    if getattr(backbone, "pooler", None) is not None:
        backbone.pooler = None
    return backbone


def load_backbone(source: str) -> Any:
    """The encoder at `source` in float32, with any adapter merged in."""
    folder = Path(source)
    if adapter := adapter_of(source):
        backbone, weights = load_backbone(adapter["base_model_name_or_path"]), adapter_weights(source)
        for name, down in weights.items():
            if ".lora_A." in name:
                change = weights[name.replace("lora_A", "lora_B")] @ down * (adapter["lora_alpha"] / adapter["r"])
                backbone.get_parameter(name.replace(".lora_A", "")).data += change
        return backbone
    if not (folder / files.WEIGHTS).exists():
        return _without_pooler(load_network(AutoModel, source, unused=("pooler.",)))
    backbone = _without_pooler(AutoModel.from_config(load_config(source), dtype=torch.float32, trust_remote_code=False))
    backbone.load_state_dict(
        {name: torch.from_numpy(array) for name, array in files.load_weights(folder / files.WEIGHTS).items()}
    )
    return backbone


def load_reader(source: str, window: int, truncate: bool) -> Reader:
    """The tokenizer that goes with the encoder at `source`."""
    if (Path(source) / TOKENIZER).exists():
        return Reader.load(Path(source), window, truncate)
    if adapter := adapter_of(source):
        source = adapter["base_model_name_or_path"]
    tokenizer = getattr(from_hub(AutoTokenizer, source), "backend_tokenizer", None)
    if tokenizer is None:
        raise BmasError(f"{source} has no tokenizer.json, which bmas needs for offsets; choose another --backbone")
    return Reader(tokenizer.to_str(), window, truncate)


def save_backbone(backbone: Any, folder: Path, storage: str) -> None:
    """Store a whole encoder."""
    backbone.config.to_json_file(folder / files.CONFIG)
    weights = {name: tensor.cpu().numpy() for name, tensor in backbone.state_dict().items()}
    files.save_weights(folder / files.WEIGHTS, weights, storage)


def add_adapter(source: str, rank: int) -> tuple[Any, dict[str, Any]]:
    """The backbone of `source` with a LoRA adapter on every linear layer, and the adapter's configuration.

    If `source` is an adapter, training goes on from it.
    """
    from peft import LoraConfig, inject_adapter_in_model, set_peft_model_state_dict

    if (Path(source) / files.WEIGHTS).exists():
        raise UsageError(f"an adapter names a public backbone, and {source} is a bmas model; use --freeze, not --lora")
    earlier = adapter_of(source)
    base = earlier["base_model_name_or_path"] if earlier else source
    backbone = load_backbone(base)
    linear = {name.rpartition(".")[2] for name, layer in backbone.named_modules() if isinstance(layer, torch.nn.Linear)}
    shape = {"r": rank, "lora_alpha": 2 * rank, "target_modules": sorted(linear)}
    shape = {key: earlier[key] for key in shape} if earlier else shape
    inject_adapter_in_model(LoraConfig(**shape), backbone)
    if earlier:
        set_peft_model_state_dict(backbone, adapter_weights(source))
    return backbone, {"peft_type": "LORA", "base_model_name_or_path": base, **shape}


def save_adapter(backbone: Any, config: dict[str, Any], folder: Path, storage: str) -> None:
    """Store the adapter alone."""
    from peft import get_peft_model_state_dict

    (folder / files.ADAPTER_CONFIG).write_bytes(orjson.dumps(config, option=orjson.OPT_INDENT_2))
    weights = get_peft_model_state_dict(backbone, save_embedding_layers=False)
    arrays = {_PEFT_PREFIX + name: tensor.float().cpu().numpy() for name, tensor in weights.items()}
    files.save_weights(folder / files.ADAPTER, arrays, storage)
