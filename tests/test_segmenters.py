"""The CRF, the decoder, and the segmenters that are built from them."""

import itertools
import random
from dataclasses import replace

import numpy as np
import pytest
import torch
from torchcrf import CRF

import tiny
from bmas_cli.errors import BmasError
from bmas_cli.inference.segment import segment
from bmas_cli.models.catalog_encoders import ENCODERS, SEQUENCE_LAYERS
from bmas_cli.models.crf import FastCRF
from bmas_cli.models.decoder import Decoder
from bmas_cli.records.spans import gold_spans

TRAIN, TEST = tiny.mixed(48), tiny.mixed(20, seed=1)


@pytest.mark.parametrize(("length", "tags"), [(1, 2), (2, 2), (7, 3), (64, 2), (101, 5)])
def test_the_fast_crf_equals_pytorch_crf(length, tags):
    torch.manual_seed(length)
    stock, fast = CRF(tags, batch_first=True), FastCRF(tags, batch_first=True)
    for weight in stock.parameters():
        weight.data *= 10
    fast.load_state_dict(stock.state_dict())
    emissions, gold = torch.randn(6, length, tags, requires_grad=True), torch.randint(tags, (6, length))
    mask = torch.arange(length) < torch.tensor([length, 1, *torch.randint(1, length + 1, (4,))])[:, None]
    results = []
    for crf in (stock, fast):
        likelihood = crf(emissions, gold, mask, reduction="none")
        inputs = [emissions, *crf.parameters()]
        results.append([likelihood, *torch.autograd.grad(likelihood.sum(), inputs, materialize_grads=True)])
    for expected, found in zip(*results, strict=True):
        assert torch.allclose(expected, found, atol=2e-3)
    assert fast.decode(emissions, mask) == stock.decode(emissions, mask)


def test_the_line_between_authors_follows_the_text():
    faint, counts = np.r_[[-8.0] * 50, [-1.0] * 25, [3.0] * 25], np.ones(100)
    assert Decoder().path(faint, counts)[0].sum() == 25
    assert Decoder(lean=1.0).path(faint, counts)[0].tolist() == [False] * 50 + [True] * 50
    polished = np.r_[[-2.0] * 40, [1.0] * 20, [9.0] * 40]
    assert Decoder().path(polished, counts)[0].sum() == 60
    assert Decoder(lean=0.0).path(polished, counts)[0].tolist() == [False] * 60 + [True] * 40
    assert not Decoder(lean=1.0).path(faint[:75], counts[:75])[0].any()


def test_a_writer_who_seems_a_machine_stays_human_beside_a_real_one():
    both, counts = np.r_[[3.0] * 60, [9.0] * 40], np.ones(100)
    assert Decoder(lean=0.0).path(both, counts)[0].all()
    assert Decoder(lean=0.0, contrast=4.0).path(both, counts)[0].tolist() == [False] * 60 + [True] * 40
    assert Decoder(lean=0.0, contrast=4.0).path(both.clip(6), counts)[0].all()


def test_reach_widens_stretches_and_makes_no_new_one():
    rng, widened = np.random.default_rng(0), 0
    for _ in range(200):
        sums, counts = np.repeat(rng.normal(-1, 3, 12), 5), rng.integers(0, 3, 60)
        plain = Decoder(switch=5.0, lean=0.0, contrast=3.0, floor=2.0, lower_floor=1.0)
        before, after = (replace(plain, reach=reach).decode(sums * counts, counts)[0] for reach in (0.0, 1.5))
        assert (after >= before).all()
        runs = np.split(np.arange(60), np.flatnonzero(np.diff(after)) + 1)
        assert all(before[run].any() for run in runs if after[run[0]])
        widened += (after > before).any()
    assert widened > 20


def test_the_decoder_finds_the_best_path():
    rng = np.random.default_rng(0)
    for _ in range(50):
        sums, counts = rng.normal(0, 3, 8), rng.integers(0, 4, 8)
        decoder = Decoder(bias=rng.normal(), switch=rng.uniform(0, 5))
        paths = np.array(list(itertools.product([0, 1], repeat=8)))
        scores = paths @ (sums + decoder.bias * counts) - decoder.switch * np.abs(np.diff(paths)).sum(1)
        assert decoder.path(sums, counts)[0].tolist() == paths[scores.argmax()].tolist()


def test_the_catalogue_has_the_19_segmenters_of_table_5():
    assert len([name for name in ENCODERS if name.endswith("-crf")]) == 19


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        *((f"{layer}-crf", "deberta-v2") for layer in SEQUENCE_LAYERS),
        *(("crf", kind) for kind in tiny.KINDS),
        ("deberta-bigru-crf", "deberta-v2"),
    ],
)
def test_a_segmenter_learns(model, kind, backbones, tmp_path):
    metrics = tiny.fit(model, TRAIN, tmp_path / "m", backbones(kind), dev=TEST, hidden=16, epochs=14.0, evaluations=0)
    assert metrics[-1]["mcc"] > 0.75
    exact = 0.7 if model == "rnn-crf" else 0.9  # a plain one-way RNN sometimes notices a change a sentence late
    assert tiny.span_agreement(segment(TEST, tmp_path / "m", device="cpu")) >= exact


def test_a_long_text_has_no_seams(backbones, tmp_path):
    records = tiny.documents(32) + tiny.mixed(16)
    tiny.fit("plain", records, tmp_path / "m", backbones(), targets=["label", "spans"], splice=0.5)
    rng = random.Random(0)
    parts = [tiny.prose(voice, rng, 70) + "\r\n\r\n" for voice in ("human", "ai", "human")]
    [record] = segment([{"text": "".join(parts)}], tmp_path / "m")
    found = record["segmentation"]
    assert [span["end"] for span in found["spans"]] == list(itertools.accumulate(map(len, parts)))
    assert (found["pattern"], found["boundaries"]) == ("mix", [420, 840])


@pytest.mark.parametrize(
    "gold",
    [
        {"spans": [{"start": 0, "end": 8, "label": "human"}, {"start": 9, "end": 20, "label": "ai"}]},
        {"sentences": ["One two.", "Three four."], "sentence_labels": [0, 1]},
        {"boundaries": [2], "pattern": "hm"},
    ],
)
def test_the_three_forms_of_gold_agree(gold):
    expected = [{"start": 0, "end": 9, "label": "human"}, {"start": 9, "end": 20, "label": "ai"}]
    assert gold_spans({"text": "One two. Three four.", **gold}) == expected


@pytest.mark.parametrize(
    "gold",
    [
        {"spans": [{"start": 0, "end": 99, "label": "ai"}]},
        {"spans": [{"start": 0, "end": 3, "label": "ai"}]},
        {"spans": [[0, 8]]},
        {"sentences": ["Absent."], "sentence_labels": ["ai"]},
        {"boundaries": [1]},
    ],
)
def test_bad_gold_names_its_record(gold):
    with pytest.raises(BmasError, match="record 'a'"):
        gold_spans({"id": "a", "text": "One two.", **gold})
