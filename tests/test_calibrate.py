"""Thresholds keep their promise."""

import numpy as np
import pytest
from scipy.stats import binom

from bmas_cli import calibrate, read_records
from bmas_cli.evaluation import decoding
from bmas_cli.evaluation.thresholds import fit_bands, fit_classes, fit_shape
from bmas_cli.inference.evidence import Evidence
from bmas_cli.models.calibration import Calibration, ClassCalibration, texts_needed, threshold_rank
from bmas_cli.models.decoder import Decoder
from bmas_cli.models.outline import outline
from helpers import ROOT, bmas

ESSAYS = ROOT / "examples" / "essays.jsonl"


def humans(rng, count):
    """Margins that are higher for short texts."""
    words = np.exp(rng.uniform(np.log(25), np.log(800), count))
    return rng.normal(-np.log(words), 1), words


def accused(calibration, margins, words, fpr):
    return (calibration.excess(margins, words, fpr) > 0).mean()


@pytest.mark.parametrize("fpr", [0.05, 0.01, 0.001])
def test_the_rank_is_conformal_and_holds_nine_times_in_ten(fpr):
    assert (threshold_rank(texts_needed(fpr) - 1, fpr), threshold_rank(texts_needed(fpr), fpr)) == (0, 1)
    for count in (3000, 20_000):
        rank = threshold_rank(count, fpr)
        assert rank / (count + 1) <= fpr
        assert binom.cdf(rank - 1, count, fpr) <= 0.1 < binom.cdf(rank, count, fpr)


def test_the_rate_holds_for_new_texts():
    rng = np.random.default_rng(0)
    rates = np.array(
        [accused(fit_bands(Calibration(), *humans(rng, 200), 0.05), *humans(rng, 4000), 0.05) for _ in range(100)]
    )
    assert 0.02 < rates.mean() < 0.05
    assert (rates <= 0.05).mean() >= 0.85


def test_short_texts_are_not_accused_more():
    rng = np.random.default_rng(0)
    (margins, words), (new_margins, new_words) = humans(rng, 1500), humans(rng, 50_000)
    both = np.r_[margins, margins + 6], np.r_[words, words], np.arange(3000) >= 1500
    for shape, count in (fit_shape(*both), 1500), (Calibration(), 20_000):
        fitted = fit_bands(shape, *humans(rng, count), 0.01)
        assert accused(fitted, new_margins[new_words < 45], new_words[new_words < 45], 0.01) < 0.02


def test_no_kind_of_writer_bears_the_errors():
    rng = np.random.default_rng(0)
    (margins, words), polished = humans(rng, 3000), np.arange(3000) < 100
    margins += 4 * polished
    pooled, held = (fit_bands(Calibration(), margins, words, 0.01, kinds) for kinds in (None, polished))
    assert accused(pooled, margins[polished], words[polished], 0.01) > 0.1
    assert accused(held, margins[polished], words[polished], 0.01) <= 0.03


def test_the_temperature_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (3000, 4))
    gold = (logits + rng.gumbel(size=logits.shape)).argmax(1)
    assert fit_classes(3 * logits, gold, None).temperature == pytest.approx(3, rel=0.1)


def test_an_outline_shows_a_step_that_is_too_faint_for_the_decoder():
    rising = np.r_[[-6.0] * 50, [-2.0] * 50]
    assert outline(Decoder(), rising).tolist() == [1, 0, 0, 0, 0, -1, 2, 0]
    assert outline(Decoder(), 2 - rising).tolist() == [0, 1, 0, 0, 0, 1.5, 0, 2]
    assert np.isfinite(outline(Decoder(), rising[:0])).all()


def test_a_calibration_that_knows_only_the_five_patterns_ignores_the_rest():
    stored = ClassCalibration(2.0, [[0, 0], [0, 0], [1, 3], [0, 0], [0, 0]])
    outlines = outline(Decoder(), np.r_[[-6.0] * 50, [8.0] * 50])[None]
    assert stored.logits(np.array([[2.0, 4.0]]), outlines).tolist() == [[2, 5]]


def test_a_doubtful_text_goes_to_the_human_however_few_there_are():
    rng, gold = np.random.default_rng(0), np.repeat([0, 1, 2], [300, 1500, 1500])
    logits, outlines = np.eye(3)[gold] * 1.5 + rng.normal(size=(3300, 3)), np.ones((3300, 1))
    recalls = []
    for human in (False, gold == 0):
        said = fit_classes(logits, gold, outlines, human).logits(logits, outlines).argmax(1)
        recalls.append([(said[gold == label] == label).mean() for label in range(3)])
    assert np.ptp(recalls[0]) < 0.06
    assert recalls[1][0] > recalls[0][0] + 0.1


def test_the_command_makes_a_model_or_says_what_is_missing(tmp_path):
    refusal = bmas("calibrate", "--out", tmp_path / "m", ESSAYS, code=1).err
    assert "needs at least 99" in refusal
    assert "--fpr 0.125 or more" in refusal
    assert not list(tmp_path.iterdir())
    [summary] = bmas("calibrate", "--fpr", 0.25, "--out", tmp_path / "m", ESSAYS).records
    judged = bmas("predict", "--model", tmp_path / "m", ESSAYS).records
    assert {(r["prediction"]["model"], r["prediction"]["fpr"]) for r in judged} == {(summary["model"], 0.25)}
    assert not any(r["prediction"]["label"] == "ai" for r in judged if r["label"] == "human")
    assert not any(r["prediction"]["confidence"] == "high" for r in judged if r["prediction"]["label"] == "ai")
    assert "more human texts" in bmas("predict", "--model", tmp_path / "m", "--fpr", 0.01, ESSAYS, code=2).err


def test_only_a_lower_threshold_is_warned_of(tmp_path, capsys):
    essays = list(read_records(ESSAYS))
    calibrate(essays, "tfidf", tmp_path / "lower", fpr=0.25)
    assert "accuses more readily than tfidf, which called 0 of these 7 texts ai" in capsys.readouterr().err
    polished = [{"text": record["text"]} for record in essays if record["label"] == "ai"]
    calibrate(polished, "tfidf", tmp_path / "higher", fpr=0.25)
    assert "more readily" not in capsys.readouterr().err


def test_spans_are_held_to_the_rate_and_true_ones_are_kept():
    rng = np.random.default_rng(0)

    def text(pasted):
        gold = pasted & (np.arange(120) >= 60)
        margins = rng.normal(rng.normal(-2, 1.5), 1, 120) + 6 * gold  # some writers look like machines throughout
        return Evidence(np.arange(120), margins, np.ones(120, int), None), gold

    shape = decoding.fit_shape([text(number % 2 == 1) for number in range(200)], 0.05)
    decoder = decoding.fit_floor(shape, [text(False)[0] for _ in range(300)], 0.05)
    human, mixed = (
        [decoder.decode(e.sums, e.counts)[0] for e, _ in map(text, [pasted] * 400)] for pasted in (False, True)
    )
    assert np.mean([path.any() for path in human]) <= 0.05
    assert np.mean([path[70:].all() and not path[:50].any() for path in mixed]) > 0.7
