"""An encoder with a head for each task."""

from collections.abc import Collection, Mapping
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from bmas_cli.models.backbones import load_backbone
from bmas_cli.models.devices import has_bfloat16
from bmas_cli.models.encoder import Encoder, Pack
from bmas_cli.models.encoder_files import HEADS as HEADS_FILE
from bmas_cli.models.encoder_files import head_weights
from bmas_cli.models.folder import Model
from bmas_cli.models.heads import HEADS
from bmas_cli.models.manifest import SEGMENT, Task
from bmas_cli.models.tagger import Tagger


class Network(nn.Module):
    """Gives logits for each window and, for the segment task, for each token."""

    def __init__(self, encoder: Encoder, tasks: Mapping[str, Task]) -> None:
        super().__init__()
        self.encoder, self.tasks, width = encoder, list(tasks), encoder.config.hidden_size
        self.heads = nn.ModuleList(
            Tagger(width, task.head)
            if name == SEGMENT
            else HEADS[task.head["head"]](width, len(task.labels), task.head)
            for name, task in tasks.items()
        )

    @classmethod
    def load(cls, model: Model, device: str, tasks: Collection[str]) -> "Network":
        """A trained model, with the heads of `tasks`, ready to predict: in bf16 on a GPU that has it."""
        encoder = Encoder(load_backbone(str(model.folder)), model.manifest.settings["window"])
        network = cls(encoder, {name: task for name, task in model.manifest.tasks.items() if name in tasks})
        for task in network.tasks:
            network.load_head(task, model.folder)
        if device == "cuda" and has_bfloat16(device):
            encoder.bfloat16()
        encoder.place(device)
        return network.to(device).eval().requires_grad_(False)

    def head(self, task: str) -> nn.Module:
        return self.heads[self.tasks.index(task)]

    def load_head(self, task: str, folder: Path) -> None:
        self.head(task).load_state_dict(
            {name: torch.from_numpy(array) for name, array in head_weights(folder, task).items()}
        )

    def save_heads(self, folder: Path) -> None:
        weights = {
            f"{task}/{name}": tensor for task in self.tasks for name, tensor in self.head(task).state_dict().items()
        }
        save_file(
            {name: tensor.to("cpu", copy=True).contiguous() for name, tensor in weights.items()}, folder / HEADS_FILE
        )

    def forward(self, pack: Pack, features: Tensor | None = None) -> dict[str, Tensor]:
        states = self.encoder(pack)
        with torch.autocast(states.device.type, enabled=False):  # bf16 logits would tie
            return {task: head(states, pack, features) for task, head in zip(self.tasks, self.heads, strict=True)}
