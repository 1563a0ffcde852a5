"""What each kind of model supplies in order to be run."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bmas_cli.models.calibration import Floats
from bmas_cli.records.record import Record

# For each task, one row of logits or log-probabilities for each text.
Logits = dict[str, Floats]


@dataclass
class Batch:
    """Some records, as a model needs them."""

    # In the form that the model's manifest asks for.
    texts: list[str]
    # As they came, for the features that compare a text with its normalised form.
    originals: list[str]
    # What the scorer's `features` took from each record.
    features: list[Any]


def _as_is(prepared: Any) -> Any:
    return prepared


@dataclass
class Scorer:
    """A model's work, split in two so that the first part can run on many cores while the second has the GPU.

    The module of each kind has `scorer(model, task, device, jobs) -> Scorer`. A text's logits must not depend on the
    rest of its batch, and an empty text must get finite ones.
    """

    # Runs on workers. With `processes` it is pickled, once for each, so it should load heavy things on first use.
    prepare: Callable[[Batch], Any] = _as_is
    # Runs on one thread of the calling process, in order, on what `prepare` returned.
    finish: Callable[[Any], Logits] = _as_is
    # Runs at the end, however that comes.
    close: Callable[[], None] = lambda: None
    # Whether the workers are processes, or threads because `prepare` releases the GIL or is light.
    processes: bool = False
    # The characters of text in a batch.
    batch_characters: int = 20_000
    # The characters that are read of a text that gets no verdict, and needs only probabilities.
    glance: int = 20_000
    # Takes from a record, in the caller, the features that it brings.
    features: Callable[[Record], Any] = lambda record: None
