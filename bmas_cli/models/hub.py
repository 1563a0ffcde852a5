"""Loading from the Hugging Face hub or from a folder in its layout."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from bmas_cli.errors import BmasError


def _hollow(loaded: Any) -> bool:
    """Whether this is a tokenizer whose files are missing, which loads all the same, with only its special tokens."""
    if not hasattr(loaded, "get_vocab"):
        return False
    return len(loaded.get_vocab().keys() - {*loaded.all_special_tokens, *loaded.added_tokens_encoder}) <= 1


def from_hub(loader: Any, name: str, **options: Any) -> Any:
    """`loader.from_pretrained(name)`, from the cache if it is there, running no code that the model brings."""
    from huggingface_hub.utils.tqdm import disable_progress_bars
    from transformers.utils import logging

    logging.set_verbosity_error()
    if not sys.stderr.isatty():
        logging.disable_progress_bar()
        disable_progress_bars()
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")  # or the hub is asked to convert old checkpoints
    os.environ.setdefault("USE_HUB_KERNELS", "0")  # or training on a GPU fetches compiled code from the hub and runs it
    options["trust_remote_code"] = False
    if not Path(name).is_dir():
        with suppress(Exception):
            if not _hollow(cached := loader.from_pretrained(name, local_files_only=True, **options)):
                return cached
    try:
        loaded = loader.from_pretrained(name, **options)
    except MemoryError:
        raise
    except Exception as error:  # safetensors, torch, tokenizers and the hub each have error types of their own
        cause = str(error).strip().partition("\n")[0]
        if Path(name).is_dir():
            raise BmasError(f"cannot load {name} ({cause}); copy or save the model again") from None
        raise BmasError(
            f"cannot load {name} from the hub ({cause}), and it is no folder; check the name, or if offline, run "
            f"`hf download {name}` on another machine and copy its Hugging Face cache here"
        ) from None
    if _hollow(loaded):
        raise BmasError(f"{name} has no tokenizer; save one beside the model")
    return loaded


def load_config(name: str) -> Any:
    """A model's configuration, to pass to `from_hub` with the model."""
    from transformers import AutoConfig

    config = from_hub(AutoConfig, name)
    config._attn_implementation = None  # a config can name a kernel on the hub, which would be fetched and run
    return config


def load_network(auto_class: Any, name: str, dtype: str = "float32", unused: tuple[str, ...] = ()) -> Any:
    """A network, provided that none of it is left random for want of weights, but for the `unused` parts."""
    network, report = from_hub(auto_class, name, config=load_config(name), dtype=dtype, output_loading_info=True)
    if missing := [key for key in report["missing_keys"] if not key.startswith(unused)]:
        raise BmasError(f"{name} has no weights for {min(missing)}; name a model trained for this use")
    return network
