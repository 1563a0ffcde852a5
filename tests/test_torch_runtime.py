"""The faults of a GPU, staged on the CPU."""

from functools import partial

import numpy as np
import pytest
import torch

import tiny
from bmas_cli.errors import BmasError
from bmas_cli.inference.loading import load_model
from bmas_cli.inference.torch_runtime import TorchRuntime
from bmas_cli.models.network import Network
from bmas_cli.models.tokens import Reader


@pytest.fixture(scope="module")
def model(backbones, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runtime") / "m"
    tiny.fit("plain", tiny.documents(8), folder, backbones("bert"), epochs=1.0)
    return load_model(folder)


@pytest.fixture
def windows(model):
    return Reader.load(model.folder, 64).read([record["text"] for record in tiny.documents(8, seed=1)])


def test_a_missing_compiler_costs_no_record(model, windows, monkeypatch, capsys):
    def no_compiler(graph, inputs):
        raise RuntimeError("Failed to find C compiler")

    runtime = TorchRuntime(model, ["binary"], "cpu", 1)
    expected = runtime(windows)["binary"]
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=no_compiler))
    with monkeypatch.context() as on_a_gpu:
        on_a_gpu.setattr(runtime.network.encoder, "packed", True)
        runtime.network.encoder.compile_layers()
    for _ in range(2):
        assert np.array_equal(runtime(windows)["binary"], expected)
    assert capsys.readouterr().err.count("could not compile") == 1


@pytest.mark.parametrize(
    "message", ["CUDA error: out of memory", "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling"]
)
def test_every_way_of_running_out_of_memory_is_met(message, model, windows, monkeypatch):
    def refuse(*_):
        raise RuntimeError(message)

    runtime = TorchRuntime(model, ["binary"], "cpu", 1)
    expected = runtime(windows)["binary"]
    runtime.network.register_forward_pre_hook(lambda _, inputs: refuse() if len(inputs[0].lengths) > 2 else None)
    assert np.allclose(runtime(windows)["binary"], expected, atol=1e-5)
    monkeypatch.setattr(Network, "load", refuse)
    with pytest.raises(BmasError, match="no room"):
        TorchRuntime(model, ["binary"], "cpu", 1)


def test_another_error_is_not_retried(model, windows):
    runtime = TorchRuntime(model, ["binary"], "cpu", 1)
    runtime.network.register_forward_pre_hook(lambda *_: torch.zeros(2) @ torch.zeros(3))
    with pytest.raises(RuntimeError, match="inconsistent tensor size"):
        runtime(windows)
