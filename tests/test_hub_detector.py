"""Hugging Face sequence classifiers as detectors."""

import json
import math

import pytest
import torch
from transformers import (
    AutoModel,
    AutoTokenizer,
    BertForMaskedLM,
    BertForSequenceClassification,
    GPT2ForSequenceClassification,
    pipeline,
)

from bmas_cli.errors import BmasError, UsageError
from bmas_cli.inference import hub_detector
from bmas_cli.inference.hub_detector import machine_classes
from bmas_cli.inference.predict import predict
from bmas_cli.inference.pretrained import padded_batches
from bmas_cli.models.hub import from_hub, load_config, load_network
from llm_server import prose
from tiny_hub import batch_as_on_a_gpu, save_tiny

TEXT = prose(50)


def chances(model, texts, device="cpu", **settings):
    records = predict([{"text": text} for text in texts], model, settings=settings, device=device, jobs=1)
    return [record["prediction"]["probabilities"]["ai"] for record in records]


def reference(model, text):
    return {
        row["label"]: row["score"] for row in pipeline("text-classification", model, device="cpu")(text, top_k=None)
    }


def edit_config(folder, **fields):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | fields))


@pytest.mark.parametrize(
    ("labels", "chosen", "expected"),
    [
        (["Fake", "Real"], {}, [0]),
        (["Human", "ChatGPT"], {}, [1]),
        (["AI-generated", "human_written", "gpt-4"], {}, [0, 2]),
        (["LABEL_0", "LABEL_1"], {"machine": "LABEL_0"}, [0]),
        (["LABEL_0", "LABEL_1"], {"machine": 0}, [0]),
        (["a", "b", "c"], {"human": "b"}, [0, 2]),
        (["a", "b", "c"], {"machine": "a,b"}, [0, 1]),
    ],
)
def test_the_machine_class_is_identified(labels, chosen, expected):
    assert machine_classes("m", labels, **chosen) == expected


@pytest.mark.parametrize(
    "labels", [["LABEL_0", "LABEL_1"], ["LABEL_0"], ["not ai", "ai"], ["human", "mixed", "ai"], ["gpt2", "gpt3"]]
)
def test_the_machine_class_is_never_guessed(labels):
    with pytest.raises(UsageError, match="--set machine="):
        machine_classes("m", labels)


@pytest.mark.parametrize("model_class", [BertForSequenceClassification, GPT2ForSequenceClassification])
def test_probabilities_are_the_models_own(tmp_path, model_class):
    model = save_tiny(model_class, tmp_path, id2label={0: "Fake", 1: "Real", 2: "GPT-4"})
    assert chances(model, [TEXT, ""]) == pytest.approx([1 - reference(model, TEXT)["Real"], 0.5], abs=1e-5)


def test_a_single_output_can_mean_either_class(tmp_path):
    model = save_tiny(BertForSequenceClassification, tmp_path, num_labels=1)
    own = reference(model, TEXT)["LABEL_0"]
    assert chances(model, [TEXT], machine=0) + chances(model, [TEXT], human=0) == pytest.approx(
        [own, 1 - own], abs=1e-5
    )


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_a_long_text_is_read_whole(tmp_path, device, monkeypatch):
    batch_as_on_a_gpu(monkeypatch, hub_detector)
    model, parts = save_tiny(BertForSequenceClassification, tmp_path), [prose(50, seed) for seed in range(3)]
    *each, whole = (math.log(p / (1 - p)) for p in chances(model, [*parts, " ".join(parts)], device, machine=1))
    assert whole == pytest.approx(sum(each) / 3, abs=1e-3)
    assert chances(model, [TEXT, prose(30)], device, machine=1)[1:] == pytest.approx(
        chances(model, [prose(30)], machine=1), abs=1e-3
    )


def test_batches_hold_every_window_once():
    windows = [[1] * length for length in (3, 9, 5, 4, 30)]
    batches = list(padded_batches(windows, 18, 0, "cpu"))
    assert [rows for rows, _ in batches] == [[4], [1, 2], [3, 0]]
    assert torch.equal(batches[2][1], torch.tensor([[1, 1, 1, 1], [1, 1, 1, 0]]))


def test_a_model_without_a_trained_head_is_refused(tmp_path):
    model = save_tiny(BertForMaskedLM, tmp_path)
    with pytest.raises(UsageError, match="not a sequence classifier"):
        chances(model, [TEXT], machine=1)
    edit_config(tmp_path, architectures=["BertForSequenceClassification"])
    with pytest.raises(BmasError, match="has no weights for"):
        chances(model, [TEXT], machine=1)


def test_a_models_own_code_never_runs(tmp_path):
    model = save_tiny(BertForSequenceClassification, tmp_path)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    edit_config(tmp_path, attn_implementation="some/kernel")
    assert load_config(model)._attn_implementation is None
    edit_config(tmp_path, attn_implementation=None, model_type="own", auto_map={"AutoConfig": "own.Config"})
    with pytest.raises(BmasError, match="custom code"):
        chances(model, [TEXT], machine=1)
    assert not (tmp_path / "ran").exists()


def test_no_kernel_is_fetched_from_the_hub(tmp_path, monkeypatch):
    """transformers would swap them in as soon as the network trained on a GPU."""
    monkeypatch.delenv("USE_HUB_KERNELS", raising=False)
    assert not load_network(AutoModel, save_tiny(BertForMaskedLM, tmp_path), unused=("pooler.",)).use_kernels


@pytest.mark.parametrize(("damaged", "message"), [("model.safetensors", "cannot load"), ("tokenizer.json", "no token")])
def test_a_damaged_model_is_refused(tmp_path, damaged, message):
    model = save_tiny(BertForSequenceClassification, tmp_path)
    (tmp_path / damaged).unlink()
    if damaged == "model.safetensors":
        (tmp_path / damaged).write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(BmasError, match=message):
        chances(model, [TEXT], machine=1)


def test_the_hub_is_asked_for_a_tokenizer_only_if_the_cache_lacks_it(tmp_path, monkeypatch):
    whole, empty = (save_tiny(BertForMaskedLM, tmp_path / name) for name in ("whole", "empty"))
    (tmp_path / "empty/tokenizer.json").unlink()
    load, cache, asked = AutoTokenizer.from_pretrained, {"a/whole": whole, "a/empty": empty}, []

    def from_pretrained(name, local_files_only=False, **options):
        asked.extend([] if local_files_only else [name])
        return load(cache[name] if local_files_only else whole, **options)

    monkeypatch.setattr(AutoTokenizer, "from_pretrained", from_pretrained)
    assert [from_hub(AutoTokenizer, name).tokenize("dog") for name in cache] == [["dog"]] * 2
    assert asked == ["a/empty"]


@pytest.mark.hub
def test_a_published_detector_runs_by_name():
    model = "openai-community/roberta-base-openai-detector"
    assert chances(model, [TEXT]) == pytest.approx([reference(model, TEXT)["Fake"]], abs=1e-4)
