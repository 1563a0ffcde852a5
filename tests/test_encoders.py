"""Transformer classifiers learn, and every runtime gives the network's own answer."""

import json
import random
import shutil

import numpy as np
import pytest
import torch
from torch.nn import functional

import tiny
from bmas_cli.errors import BmasError
from bmas_cli.inference import onnx_runtime
from bmas_cli.inference.loading import load_model
from bmas_cli.inference.predict import predict
from bmas_cli.inference.torch_runtime import TorchRuntime
from bmas_cli.models import encoder
from bmas_cli.models.backbones import load_backbone
from bmas_cli.models.dropout import QuickDropout
from bmas_cli.models.encoder import Encoder, Pack
from bmas_cli.models.heads import HEADS
from bmas_cli.models.tokens import Reader

TRAIN, TEST = tiny.documents(48), tiny.documents(20, seed=1)


def chances(records, model, **options):
    return [record["prediction"]["probabilities"]["ai"] for record in predict(records, model, device="cpu", **options)]


@pytest.mark.parametrize(
    ("model", "kind", "settings"),
    [
        *(("plain", kind, {}) for kind in tiny.KINDS),
        ("softmoe", "bert", {"experts": 3, "pooling": "mean"}),
        ("hardmoe", "modernbert", {}),
        ("starbert", "deberta-v2", {"class_weights": True}),
        ("implicit", "roberta", {"adversarial": 0.3}),
        ("softmoe", "modernbert", {"lora": True, "learning_rate": 1e-2}),
        ("plain", "bert", {"balance": True, "crop": True, "noise": 0.3, "average": 0.5}),
    ],
)
def test_learns_and_keeps_its_predictions_when_saved(model, kind, settings, backbones, tmp_path):
    metrics = tiny.fit(model, TRAIN, tmp_path / "m", backbones(kind), dev=TEST, **settings)
    assert tiny.accuracy(predict(TEST, tmp_path / "m", device="cpu")) >= 0.95
    if not settings.get("class_weights"):
        gold = [
            chance if record["label"] == "ai" else 1 - chance
            for record, chance in zip(TEST, chances(TEST, tmp_path / "m"), strict=True)
        ]
        assert -np.log(gold).mean() == pytest.approx(min(line["loss"] for line in metrics), abs=1e-4)
    assert ("adapter_model.safetensors" in load_model(tmp_path / "m").manifest.files) == ("lora" in settings)


@pytest.mark.parametrize("kind", ["bert", "modernbert"])
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-3), ("int8", 0.15)])
def test_onnx_agrees_with_torch(kind, precision, tolerance, backbones, tmp_path):
    records = tiny.mixed(8) + tiny.documents(8)
    options = {"targets": ["label", "spans"], "epochs": 2.0, "cpu_precision": precision}
    tiny.fit("softmoe", records, tmp_path / "m", backbones(kind, 128), **options)
    model = load_model(tmp_path / "m")
    windows = Reader.load(model.folder, 64).read(["", *(record["text"] for record in records)])
    for tasks in (["binary"], ["binary", "segment"]):
        assert onnx_runtime.can_run(model, tasks)
        ours, reference = onnx_runtime.OnnxRuntime(model, tasks)(windows), TorchRuntime(model, tasks, "cpu", 1)(windows)
        for task in tasks:
            assert np.abs(ours[task] - reference[task]).mean() < tolerance


def edited(source, folder, name, change):
    """A copy of a model folder, with one of its JSON files changed."""
    shutil.copytree(source, folder)
    (folder / name).write_text(json.dumps(change(json.loads((folder / name).read_text()))))
    return str(folder)


def test_scaled_rope_is_left_to_torch(backbones, tmp_path):
    def scale(config):
        config["rope_parameters"]["full_attention"] |= {"rope_type": "linear", "factor": 8.0}
        return config

    scaled = edited(backbones("modernbert"), tmp_path / "scaled", "config.json", scale)
    tiny.fit("plain", TRAIN, tmp_path / "m", scaled, epochs=0.1)
    assert not onnx_runtime.can_run(load_model(tmp_path / "m"), ["binary"])


def test_a_backbone_that_would_load_wrongly_is_refused(backbones, tmp_path):
    deeper = edited(backbones(), tmp_path / "deep", "config.json", lambda config: config | {"num_hidden_layers": 3})
    with pytest.raises(BmasError, match="no weights for"):
        load_backbone(deeper)
    (tmp_path / "adapter_config.json").write_text(json.dumps({"peft_type": "LORA", "use_rslora": True}))
    with pytest.raises(BmasError, match="not a plain LoRA"):
        load_backbone(str(tmp_path))


def plain_varlen(query, key, value, edges, _edges, _longest, _longest_key, window_size):
    outputs = []
    for q, k, v in zip(
        *(x.float().transpose(0, 1).split(edges.diff().tolist(), 1) for x in (query, key, value)), strict=True
    ):
        places = torch.arange(q.shape[1])
        mask = (places[:, None] - places).abs() <= window_size[0] if window_size[0] >= 0 else None
        outputs.append(functional.scaled_dot_product_attention(q, k, v, mask))
    return torch.cat(outputs, 1).transpose(0, 1)


@pytest.mark.parametrize("kind", ["bert", "distilbert", "roberta", "modernbert"])
def test_packing_equals_one_window_at_a_time(kind, backbones, monkeypatch):
    monkeypatch.setattr(encoder, "varlen_attn", plain_varlen)
    network, lengths = (
        Encoder(load_backbone(backbones(kind)), 64).eval().requires_grad_(False),
        np.array([40, 3, 64, 38]),
    )
    for weight in network.parameters():
        weight *= 5 if weight.dim() == 2 else 1  # so that attention is far from uniform
    pack = Pack.of(np.random.default_rng(0).integers(1, 40, lengths.sum()), lengths)
    alone = torch.cat([network.backbone(ids[None]).last_hidden_state[0] for ids in pack.ids.split(lengths.tolist())])
    assert torch.allclose(network(pack), alone, atol=1e-4)
    network.use_packing()
    assert torch.allclose(network(pack), alone, atol=0.03)


def test_the_heads_follow_algorithm_1_and_the_hard_gate_learns():
    torch.manual_seed(0)
    states, pack = torch.randn(5, 8), Pack.of(np.zeros(5), np.ones(5, int))
    for kind in ("softmoe", "hardmoe"):
        head = HEADS[kind](8, 3, {"head": kind, "pooling": "first", "dropout": 0.0, "experts": 4})
        gate, experts = head.gate(states), head.experts(states).split(3, 1)
        weights = gate.softmax(1) if kind == "softmoe" else functional.one_hot(gate.argmax(1), 4)
        logits = head(states, pack, None)
        assert torch.allclose(logits, sum(weights[:, [i]] * experts[i] for i in range(4)), atol=1e-6)
        logits[:, 0].sum().backward()
        assert head.gate.weight.grad.abs().sum() > 0


def test_padding_does_not_reach_the_star_block():
    head = HEADS["star"](8, 2, {"head": "star", "pooling": "first", "dropout": 0.0}).eval()
    states = torch.randn(25, 8)
    together = head(states, Pack.of(np.zeros(25), np.array([5, 20])), None)
    assert torch.allclose(together[:1], head(states[:5], Pack.of(np.zeros(5), np.array([5])), None), atol=1e-5)


@pytest.fixture(scope="module")
def trained(backbones, tmp_path_factory):
    out = tmp_path_factory.mktemp("trained") / "m"
    tiny.fit("softmoe", TRAIN, out, backbones())
    return out


def test_a_long_text_is_read_to_its_end(trained):
    rng = random.Random(0)
    [record] = predict([{"text": tiny.prose("human", rng, 12) + " " + tiny.prose("ai", rng, 200)}], trained)
    assert record["prediction"]["label"] == "ai"


def test_running_out_of_memory_shrinks_the_batch(trained, monkeypatch):
    model = load_model(trained)
    windows = Reader.load(trained, 64).read([record["text"] for record in TEST])
    runtime = TorchRuntime(model, ["binary"], "cpu", 1)
    expected, forward, room = runtime(windows)["binary"], runtime.network.forward, 200

    def cramped(pack, features):
        if len(pack.ids) > room:
            raise torch.OutOfMemoryError
        return forward(pack, features)

    monkeypatch.setattr(runtime.network, "forward", cramped)
    assert np.allclose(runtime(windows)["binary"], expected, atol=1e-5)
    room = 1
    with pytest.raises(BmasError, match="--device cpu"):
        runtime(windows)


def test_a_student_learns_from_its_teacher_alone(trained, backbones, tmp_path):
    wrong = [{**record, "label": "ai" if record["label"] == "human" else "human"} for record in TRAIN]
    tiny.fit("plain", wrong, tmp_path / "m", backbones("modernbert"), teacher=str(trained), teacher_weight=1.0)
    assert tiny.accuracy(predict(TEST, tmp_path / "m")) >= 0.95


def test_new_heads_on_a_frozen_encoder_keep_its_hash(trained, tmp_path):
    records = [{**record, "voice": record["label"][0]} for record in TRAIN]
    tiny.fit("softmoe", records, tmp_path / "m", str(trained), targets=["label", "voice"], freeze=True, epochs=2.0)
    tasks = load_model(tmp_path / "m").manifest.tasks
    assert tasks["voice"].encoder == load_model(trained).manifest.tasks["binary"].encoder
    assert [r["prediction"]["label"] for r in predict(TEST[:2], tmp_path / "m", task="voice")] == ["h", "a"]

    manifest = json.loads((tmp_path / "m/manifest.json").read_text())
    manifest["tasks"]["binary"]["encoder"] = "0" * 16
    (tmp_path / "m/manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(BmasError, match="another encoder"):
        list(predict(TEST, tmp_path / "m"))


@pytest.mark.parametrize("rate", [0.0, 0.1, 0.5, 1.0])
def test_quick_dropout_drops_its_share_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    layer, ones = torch.nn.Dropout(rate), torch.ones(301, 333, requires_grad=True)
    with QuickDropout():
        dropped, kept = layer(ones), layer.eval()(ones)
    dropped.sum().backward()
    assert (dropped == 0).float().mean().item() == pytest.approx(rate, abs=0.005)
    assert dropped.mean().item() == pytest.approx(float(rate < 1), abs=0.01)
    assert torch.equal(ones.grad, dropped) and torch.equal(kept, ones)
