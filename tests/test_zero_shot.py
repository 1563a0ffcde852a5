"""Binoculars, Fast-DetectGPT and Glimpse, against naive readings of their papers."""

import math
import re

import numpy as np
import pytest
import torch
from scipy.optimize import brentq
from transformers import AutoModelForCausalLM, AutoTokenizer, BartConfig, BertForMaskedLM, GPT2LMHeadModel

from bmas_cli.errors import BmasError, UsageError
from bmas_cli.evaluation.calibrate import calibrate
from bmas_cli.inference import causal_pair
from bmas_cli.inference.causal_pair import CausalPair
from bmas_cli.inference.glimpse import geometric_moments
from bmas_cli.inference.loading import load_model
from bmas_cli.inference.predict import predict
from bmas_cli.inference.zero_shot_statistics import margins
from bmas_cli.records.reader import read_records
from helpers import CORPUS, bmas, needs_corpus
from llm_server import Failure, prose, serve
from tiny_hub import batch_as_on_a_gpu, save_tiny

TEXT = prose(30)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    return [save_tiny(GPT2LMHeadModel, tmp_path_factory.mktemp("lm"), seed) for seed in (0, 1)]


def judge(method, texts, device="cpu", **settings):
    records = predict([{"text": text} for text in texts], method, settings=settings, device=device, jobs=1)
    return [record["prediction"] for record in records]


def distributions(folder, ids):
    with torch.no_grad():
        return AutoModelForCausalLM.from_pretrained(folder)(torch.tensor([ids])).logits[0, :-1].double().softmax(-1)


def test_binoculars_is_perplexity_over_cross_perplexity(pair):
    ids = AutoTokenizer.from_pretrained(pair[0])(TEXT).input_ids[:-1]
    observer, performer = (distributions(folder, ids).tolist() for folder in pair)
    perplexity = -sum(math.log(row[token]) for row, token in zip(performer, ids[1:], strict=True))
    cross = -sum(np.dot(p, np.log(q)) for p, q in zip(observer, performer, strict=True))
    [found] = judge("binoculars", [TEXT], observer=pair[0], performer=pair[1], dtype="float32")
    assert found["statistic"] == pytest.approx(perplexity / cross, rel=1e-5)


@pytest.mark.parametrize("alone", [False, True])
def test_fast_detectgpt_matches_sampling(pair, alone):
    """The paper defines the curvature by drawing other tokens at each position."""
    ids = AutoTokenizer.from_pretrained(pair[0])(TEXT).input_ids[:-1]
    sampler, scorer = distributions(pair[alone], ids), distributions(pair[1], ids).log()
    drawn = scorer.gather(1, torch.multinomial(sampler, 100_000, True, generator=torch.manual_seed(0))).sum(0)
    expected = (scorer[range(len(scorer)), ids[1:]].sum() - drawn.mean()) / drawn.std()
    [found] = judge("fast-detectgpt", [TEXT], sampler="" if alone else pair[0], scorer=pair[1], dtype="float32")
    assert found["statistic"] == pytest.approx(expected.item(), rel=0.01, abs=0.02)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_every_token_of_a_long_text_counts_once_whatever_its_neighbours(pair, device, monkeypatch):
    texts = [prose(words, words) for words in (10, 50, 60, 120, 900)] + ["", "the", "the [SEP] dog"]
    batch_as_on_a_gpu(monkeypatch, causal_pair)
    together = CausalPair(*pair, 512, "float32", device, 1).sums(texts)
    assert together[:, 0].tolist() == [11, 55, 66, 132, 990, 0, 1, 5]
    alone = CausalPair(*pair, 512, "float32", "cpu", 1)
    assert together == pytest.approx(np.vstack([alone.sums([text]) for text in texts]), rel=1e-3)


def test_length_alone_cannot_raise_the_curvature_for_ever():
    essay = np.array([[1024, -3000, -3100, 4000.0]])
    assert margins("fast-detectgpt", essay * 50) == pytest.approx(margins("fast-detectgpt", essay))


def test_unmeasured_models_accuse_nobody_until_given_a_threshold(pair):
    models = {"observer": pair[0], "performer": pair[1]}
    [found] = judge("binoculars", [TEXT], **models)
    assert (found["label"], found["score"]) == ("uncertain", 0.5)
    assert "bmas calibrate" in found["reason"]
    for shift, label in (0.01, "ai"), (-0.01, "human"):
        assert judge("binoculars", [TEXT], **models, threshold=found["statistic"] + shift)[0]["label"] == label


def test_odd_texts_get_no_verdict(pair):
    found = judge("fast-detectgpt", ["", "\ud800\0", "x" * 5_000_000], scorer=pair[0], threshold=-99, view="raw")
    assert [prediction["label"] for prediction in found] == ["uncertain"] * 3


def test_unfit_models_are_refused(pair, tmp_path):
    with pytest.raises(UsageError, match="different vocabularies"):
        judge("binoculars", [TEXT], observer=pair[0], performer=save_tiny(GPT2LMHeadModel, tmp_path / "a", words="xyz"))
    with pytest.raises(UsageError, match="name a causal language model"):
        judge("fast-detectgpt", [TEXT], scorer=save_tiny(BertForMaskedLM, tmp_path / "b"))
    BartConfig(architectures=["BartForConditionalGeneration"]).save_pretrained(tmp_path / "c")
    with pytest.raises(UsageError, match="name a causal language model"):
        judge("fast-detectgpt", [TEXT], scorer=str(tmp_path / "c"))


@pytest.mark.parametrize("method", ["binoculars", "fast-detectgpt"])
def test_the_default_models_have_measured_thresholds(method):
    assert load_model(method).manifest.tasks["binary"].calibration["fpr"] == 0.01
    assert "unjudged" in load_model(method, {"view": "raw"}).manifest.settings


@pytest.mark.hub
@needs_corpus
def test_the_default_models_tell_machine_text_from_human():
    records = [record for record, _ in zip(read_records([CORPUS / "documents/dev.jsonl.zst"]), range(3), strict=False)]
    assert [record["label"] for record in records] == ["ai", "human", "human"]
    texts = [" ".join(record["text"].split()[:80]) for record in records]
    machine, *people = judge("binoculars", texts)
    assert [prediction["label"] for prediction in people] == ["human", "human"]
    assert machine["score"] > max(prediction["score"] for prediction in people)


def naive_moments(top, ranks):
    steps = range(1, ranks - len(top) + 1)
    decay = brentq(lambda rate: sum(top) + sum(top[-1] * rate**step for step in steps) - 1, 0, 1)
    full = [p for p in top + [top[-1] * decay**step for step in steps] if p > 0]
    mean = sum(p * math.log(p) for p in full)
    return mean, sum(p * (math.log(p) - mean) ** 2 for p in full)


def test_glimpse_estimates_the_tail():
    tops = [[0.5, 0.25, 0.125], [0.9, 0.05, 0.04], [0.02, 0.01, 0.002]]
    found = np.column_stack(geometric_moments(np.log(tops), 1000))
    assert found == pytest.approx(np.array([naive_moments(top, 1000) for top in tops]))
    assert found[0] == pytest.approx([-2 * math.log(2), 2 * math.log(2) ** 2])  # a geometric law, known exactly
    assert np.isfinite(geometric_moments(np.array([[0.0, -9999], [-0.1, -0.1], [-20, -20]]), 1000)).all()


TOP = [0.4, 0.2, 0.1, 0.05, 0.04]


def echo(body):
    """A model to which a word is the less likely the longer it is."""
    tokens = list(re.finditer(r"\s*[^\s:]+|:", body["prompt"]))
    top = {str(rank): math.log(p) for rank, p in enumerate([0.001, *TOP])}
    logprobs = {
        "text_offset": [token.start() for token in tokens],
        "token_logprobs": [None, *(-len(token[0].strip()) / 2 for token in tokens[1:])],
        "top_logprobs": [None] + [top] * (len(tokens) - 1),
    }
    return {"choices": [{"logprobs": logprobs}], "usage": {"prompt_tokens": len(tokens)}}


def test_glimpse_reads_a_long_text_whole_and_pays_once():
    text = prose(1200)
    mean, variance = naive_moments(TOP, 1000)
    expected = (sum(-len(word) / 2 for word in text.split()) - 1200 * mean) / math.sqrt(1200 * variance * 1200 / 1024)
    with serve(default=echo) as server:
        settings = {"model": "m", "base_url": server.url, "prefix": "Some prompt:", "threshold": -99}
        options = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
        result = bmas("predict", "--model", "glimpse", *options, input=[{"text": text}])
        assert judge("glimpse", [text], **settings) == [result.records[0]["prediction"]]
    assert result.records[0]["prediction"]["statistic"] == pytest.approx(expected)
    assert "usage: 3 calls" in result.err
    assert [request["path"] for request in server.requests] == ["/v1/completions"] * 3


def test_glimpse_pays_for_little_of_a_text_that_gets_no_verdict():
    table = " ".join(map(str, range(20_000)))
    with serve(default=echo) as server:
        [found] = judge("glimpse", [table], model="m", base_url=server.url, prefix="Go on:", threshold=-99)
    assert found["label"] == "uncertain"
    assert len(server.requests) == 3


def test_glimpse_counts_neither_a_start_token_nor_what_the_server_writes():
    def wordy(body):
        reply = echo({"prompt": f"<start>:{body['prompt']} a a a"})
        reply["choices"][0]["logprobs"]["tokens"] = ["<start>:"]
        return reply

    with serve(echo, wordy) as server:
        plain, other = (judge("glimpse", [TEXT], model=name, base_url=server.url, prefix="Go on:") for name in "ab")
    assert other[0]["statistic"] == pytest.approx(plain[0]["statistic"])


@pytest.mark.parametrize("reply", [{"choices": [{"text": "", "logprobs": None}]}, Failure(400, "no echo")])
def test_glimpse_says_when_a_server_cannot_serve_it(reply):
    with serve(default=reply) as server, pytest.raises(BmasError, match="supports echo with logprobs"):
        judge("glimpse", [TEXT], model=str(reply), base_url=server.url)


def test_glimpse_has_no_default_address():
    with pytest.raises(UsageError, match="base_url"):
        load_model("glimpse", {"model": "m"})


def test_calibrating_gives_other_models_a_threshold(pair, tmp_path):
    known = [{"text": prose(30, seed)} for seed in range(19)]
    calibrate(known, "fast-detectgpt", tmp_path / "m", fpr=0.25, settings={"scorer": pair[0]}, jobs=1)
    labels = [prediction["label"] for prediction in judge(tmp_path / "m", [record["text"] for record in known])]
    assert 0 < labels.count("ai") <= 4
    assert "uncertain" not in labels
