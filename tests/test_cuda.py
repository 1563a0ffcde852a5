"""On a GPU, every trainable family trains and predicts, and agrees with the CPU. Run with `pytest -m cuda`.

XGBoost and the neural models have their turn in test_feature_models.py.
"""

import numpy as np
import pytest
import torch

import tiny
from bmas_cli.inference.evidence import gather
from bmas_cli.inference.loading import load_model
from bmas_cli.inference.predict import predict
from bmas_cli.inference.segment import segment
from bmas_cli.inference.torch_runtime import TorchRuntime
from bmas_cli.models.catalog_encoders import SEQUENCE_LAYERS
from bmas_cli.models.tokens import Reader
from bmas_cli.records.reader import read_records
from bmas_cli.training.train import train
from helpers import ROOT

pytestmark = pytest.mark.cuda
TRAIN, TEST = tiny.documents(48), tiny.documents(20, seed=1)


def chances(model, device, records=TEST):
    predicted = predict(records, model, device=device)
    return np.array([record["prediction"]["probabilities"]["ai"] for record in predicted])


def check_classifier(model):
    assert tiny.accuracy(predict(TEST, model, device="cuda")) >= 0.95
    assert np.abs(chances(model, "cuda") - chances(model, "cpu")).max() < 0.02


def sentence_chances(model, device, records):
    found = gather(records, load_model(model), "sentence", text_key="text", device=device, jobs=1)
    return 1 / (1 + np.exp(-np.concatenate([evidence.sums / evidence.counts.clip(1) for _, evidence in found])))


def runtime_and_windows(model, copies=1):
    windows = Reader.load(model, 64).read([record["text"] for record in TEST] * copies)
    return TorchRuntime(load_model(model), ["binary"], "cuda", 1), windows


@pytest.mark.parametrize(
    ("model", "kind", "settings"),
    [
        *(("plain", kind, {}) for kind in tiny.KINDS),
        ("softmoe", "modernbert", {"lora": True, "learning_rate": 1e-2, "average": 0.5}),
        ("hardmoe", "bert", {}),
        ("starbert", "deberta-v2", {}),
        ("implicit", "bert", {}),
    ],
)
def test_classifiers(model, kind, settings, backbones, tmp_path):
    tiny.fit(model, TRAIN, tmp_path / "m", backbones(kind), "cuda", dev=TEST, **settings)
    check_classifier(tmp_path / "m")


def test_a_student_learns_from_a_teacher(backbones, tmp_path):
    tiny.fit("plain", TRAIN, tmp_path / "teacher", backbones("modernbert"), "cuda")
    tiny.fit("softmoe", TRAIN, tmp_path / "m", backbones("bert"), "cuda", teacher=str(tmp_path / "teacher"))
    check_classifier(tmp_path / "m")


@pytest.mark.parametrize("model", ["lr", "svm", "lda", "rf"])
def test_the_models_that_have_no_use_for_a_gpu_accept_one(model, tmp_path):
    list(train(TRAIN, model, tmp_path / "m", device="cuda", jobs=1))
    check_classifier(tmp_path / "m")


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        ("crf", "modernbert"),
        ("modernbert-bigru-crf", "modernbert"),
        ("cnn-crf", "bert"),
        *((f"deberta-{layer}-crf", "deberta-v2") for layer in SEQUENCE_LAYERS),
    ],
)
def test_segmenters(model, kind, backbones, tmp_path):
    folder, test = tmp_path / "m", tiny.mixed(20, seed=1)
    tiny.fit(model, tiny.mixed(48), folder, backbones(kind), "cuda", dev=tiny.mixed(8, 2), hidden=16, epochs=14.0)
    assert tiny.span_agreement(segment(test, folder, device="cuda")) >= 0.9
    assert np.abs(sentence_chances(folder, "cuda", test) - sentence_chances(folder, "cpu", test)).max() < 0.05


def test_the_default_model_agrees_with_its_int8_self():
    essays = list(read_records([ROOT / "examples" / "essays.jsonl"]))
    assert np.abs(chances("softmoe", "cuda", essays) - chances("softmoe", "cpu", essays)).mean() < 0.02
    on_gpu, on_cpu = (sentence_chances("softmoe", device, essays) for device in ("cuda", "cpu"))
    assert np.abs(on_gpu - on_cpu).mean() < 0.02


@pytest.mark.parametrize("kind", ["bert", "modernbert"])
def test_compiled_layers_train_and_agree(kind, backbones, tmp_path):
    tiny.fit("softmoe", TRAIN, tmp_path / "m", backbones(kind), "cuda", compile="always")
    check_classifier(tmp_path / "m")
    runtime, windows = runtime_and_windows(tmp_path / "m")
    eager = runtime(windows)["binary"]
    runtime.until_compiling = 0
    assert np.allclose(runtime(windows)["binary"], eager, rtol=0.05, atol=0.05)
    assert (runtime.until_compiling, runtime.network.encoder.compiler_failed) == (None, False)


def test_a_full_gpu_shrinks_the_batch(backbones, tmp_path, capsys):
    tiny.fit("plain", TRAIN, tmp_path / "m", backbones("bert", 128), "cuda", epochs=1.0)
    runtime, windows = runtime_and_windows(tmp_path / "m", copies=150)
    expected = runtime(windows)["binary"]
    torch.cuda.empty_cache()
    # A whole batch has 32 MB in each activation. A limit, unlike ballast, leaves the GPU to its other users.
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + 2**26) / torch.cuda.mem_get_info()[1])
    try:
        found = runtime(windows)["binary"]
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert "ran out of memory" in capsys.readouterr().err
    assert np.abs(found - expected).max() < 0.05
