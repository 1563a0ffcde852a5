"""Any Hugging Face encoder, run on windows of different lengths with little or no padding."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention.varlen import varlen_attn
from torch.utils._pytree import tree_leaves
from transformers import AttentionInterface

from bmas_cli.console import note
from bmas_cli.models.dropout import QuickDropout
from bmas_cli.models.padding import similar_lengths
from bmas_cli.models.tokens import Ints

Layer = Callable[..., Any]

# The architectures that take positions and pass other arguments on to attention, with the path to their layers.
_PACKABLE = {
    "bert": "encoder.layer",
    "roberta": "encoder.layer",
    "distilbert": "transformer.layer",
    "modernbert": "layers",
}
# A CPU builds and keeps kernels for every shape that it meets, so windows are padded to a multiple of this.
_WIDTH_STEP = 32


class Pack(NamedTuple):
    """Windows end to end."""

    ids: Tensor
    positions: Tensor
    # Where each window starts, and where the last ends.
    edges: Tensor
    # These stay on the CPU, where reading them does not wait for the GPU.
    lengths: Ints

    @classmethod
    def of(cls, ids: Ints, lengths: Ints, device: str = "cpu") -> "Pack":
        edges = np.r_[0, np.cumsum(lengths)]
        positions = np.arange(len(ids)) - np.repeat(edges[:-1], lengths)
        arrays = ids.astype(np.int64), positions, edges.astype(np.int32)
        ids_, positions_, edges_ = (torch.from_numpy(array).to(device, non_blocking=True) for array in arrays)
        return cls(ids_, positions_, edges_, lengths)

    @property
    def rows(self) -> Tensor:
        """The index of each token's window."""
        return (self.positions == 0).cumsum(0) - 1

    def pad(self, flat: Tensor) -> Tensor:
        """A row for each token, as windows × positions, filled up with zeros."""
        padded = flat.new_zeros(len(self.lengths), int(self.lengths.max()), *flat.shape[1:])
        return padded.index_put((self.rows, self.positions), flat)

    def unpad(self, padded: Tensor) -> Tensor:
        """The reverse of `pad`."""
        return padded[self.rows, self.positions]

    def first(self, flat: Tensor) -> Tensor:
        """The row of each window's first token."""
        return flat.index_select(0, self.edges[:-1])

    def mean(self, flat: Tensor) -> Tensor:
        """The mean row of each window."""
        sums = flat.new_zeros(len(self.lengths), flat.shape[1], dtype=torch.float32).index_add(
            0, self.rows, flat.float()
        )
        return sums / self.edges.diff()[:, None]


def _packed_attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, _mask: None, *, edges: Tensor, **options: Any
) -> tuple[Tensor, None]:
    reach = (options.get("sliding_window") or 0) - 1
    query, key, value = (x[0].transpose(0, 1).to(torch.bfloat16) for x in (query, key, value))
    longest = options["longest"]
    mixed: Any = varlen_attn(query, key, value, edges, edges, longest, longest, window_size=(reach, reach))
    return mixed[None], None


AttentionInterface.register("bmas_packed", _packed_attention)


class Encoder(nn.Module):
    """Gives a state for every token of a pack."""

    def __init__(self, backbone: Any, window: int) -> None:
        super().__init__()
        self.backbone, self.config, self.window = backbone, backbone.config, window
        self.packed = self.compiler_failed = False

    def place(self, device: str) -> None:
        """Move to the device, and pack windows instead of padding them if it and the architecture allow."""
        self.to(device)
        flash = device == "cuda" and torch.cuda.get_device_capability() >= (8, 0)
        if (
            flash
            and self.config.model_type in _PACKABLE
            and self.config.hidden_size // self.config.num_attention_heads % 8 == 0
        ):
            self.use_packing()

    def use_packing(self) -> None:
        self.packed = True
        self.config._attn_implementation = "bmas_packed"

    def expose_dropout(self) -> None:
        """Let `QuickDropout` reach the attention weights. A CPU has no fused attention with dropout to lose by it."""
        if getattr(self.config, "attention_probs_dropout_prob", getattr(self.config, "attention_dropout", 0)):
            self.backbone.set_attn_implementation("eager")

    def compile_layers(self) -> None:
        """Compile packed layers for any number of tokens. It takes seconds, and they then run about twice as fast."""
        if self.packed:
            torch._dynamo.config.recompile_limit = 64
            layers = self.backbone.get_submodule(_PACKABLE[self.config.model_type])
            # ModernBERT's first layer is unlike the rest, and would take as long to compile as all of them.
            for layer in layers[self.config.model_type == "modernbert" :]:
                layer.forward = partial(self._run_compiled, torch.compile(layer.forward), layer.forward)

    def _run_compiled(self, compiled: Layer, plain: Layer, *arguments: Any, **options: Any) -> Any:
        if not self.compiler_failed:
            # Only the numbers of tokens and windows are left open, which compiles much the faster.
            for value in tree_leaves((arguments, options)):
                if isinstance(value, Tensor):
                    torch._dynamo.maybe_mark_dynamic(value, min(1, value.dim() - 1))
            try:
                return compiled(*arguments, **options)
            except torch._dynamo.exc.TorchDynamoException as error:  # as on a machine with no C compiler
                self.compiler_failed, cause = True, str(error).strip().partition("\n")[0]
                note(f"torch could not compile the model ({cause}); going on without, which is slower")
        return plain(*arguments, **options)

    def _forward_packed(self, pack: Pack) -> Tensor:
        kind, ids = self.config.model_type, pack.ids[None]
        inputs: dict[str, Any] = {
            "position_ids": pack.positions[None] + (self.config.pad_token_id + 1 if kind == "roberta" else 0)
        }
        if kind == "modernbert":
            inputs["attention_mask"] = dict.fromkeys(["full_attention", "sliding_attention"])
        elif kind != "distilbert":
            inputs["token_type_ids"] = torch.zeros_like(ids)
        return self.backbone(ids, edges=pack.edges, longest=self.window, **inputs).last_hidden_state[0]

    def _forward_padded(self, pack: Pack) -> Tensor:
        starts = np.cumsum(pack.lengths) - pack.lengths
        # Looked up once for all the groups, since each lookup's gradient is as large as the whole table.
        embedded = self.backbone.get_input_embeddings()(pack.ids)
        states, places = [], []
        # A GPU is better off with more padding in fewer calls.
        for group in similar_lengths(pack.lengths, *((2**17, 0.5) if pack.ids.is_cuda else (2**12, 0.85))):
            longest = pack.lengths[group[0]]
            columns = np.arange(min(longest + -longest % _WIDTH_STEP, max(longest, self.window)))
            real = columns < pack.lengths[group, None]
            place = np.where(real, starts[group, None] + columns, 0)
            mask = torch.from_numpy(real).to(pack.ids.device).long()
            inputs = embedded[torch.from_numpy(place)] * mask[..., None]
            padded = self.backbone(inputs_embeds=inputs, attention_mask=mask).last_hidden_state
            states.append(padded.flatten(0, 1)[torch.from_numpy(np.flatnonzero(real))])
            places.append(place[real])
        return torch.cat(states)[torch.from_numpy(np.argsort(np.concatenate(places)))]

    def forward(self, pack: Pack) -> Tensor:
        if self.packed:
            return self._forward_packed(pack)
        with QuickDropout() if self.training and not pack.ids.is_cuda else nullcontext():
            return self._forward_padded(pack)
