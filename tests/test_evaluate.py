import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as sk

from bmas_cli.errors import BmasError
from bmas_cli.evaluation.evaluate import evaluate
from bmas_cli.evaluation.metrics import classification_metrics
from helpers import bmas
from terminal import on_terminal


def binary(gold, p, label=None, **fields):
    label = label or ("ai" if p > 0.5 else "human")
    prediction = {"task": "binary", "label": label, "score": p, "probabilities": {"human": 1 - p, "ai": p}}
    return {"label": gold, "prediction": prediction, **fields}


def noisy(n, digits=9):
    random = np.random.default_rng(n)
    gold = random.random(n) < 0.4
    scores = (1 / (1 + np.exp(1.5 - 3 * gold - 1.5 * random.normal(size=n)))).round(digits)
    return gold, scores, [binary("ai" if g else "human", p) for g, p in zip(gold, scores.tolist(), strict=True)]


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abdu")), min_size=1, max_size=30))
def test_label_metrics_agree_with_scikit_learn(pairs):
    gold, predicted = map(list, zip(*pairs, strict=True))
    ours, labels = classification_metrics(gold, predicted), sorted(set(gold))
    macro = sk.precision_recall_fscore_support(gold, predicted, labels=labels, average="macro")
    assert [ours["precision"], ours["recall"], ours["f1"]] == pytest.approx(macro[:3])
    assert ours["accuracy"] == pytest.approx(sk.accuracy_score(gold, predicted))
    assert ours["mcc"] == pytest.approx(sk.matthews_corrcoef(gold, predicted))
    assert ours["kappa"] == pytest.approx(np.nan_to_num(sk.cohen_kappa_score(gold, predicted)))
    name = labels[0]
    sides = np.array(gold) == name, np.array(predicted) == name
    assert ours["classes"][name]["mcc"] == pytest.approx(sk.matthews_corrcoef(*sides))
    assert ours["classes"][name]["f1"] == pytest.approx(sk.f1_score(*sides))
    assert ours["confusion"][name][name] == np.sum(sides[0] & sides[1])


@pytest.mark.parametrize(("n", "digits"), [(40, 9), (700, 1), (6000, 9)])
def test_ranking_metrics_agree_with_scikit_learn(n, digits):
    gold, scores, records = noisy(n, digits)
    [result] = evaluate(records)
    alarms, recall, _ = sk.roc_curve(gold, scores, drop_intermediate=False)
    assert result["auroc"] == pytest.approx(sk.roc_auc_score(gold, scores))
    assert result["recall_at_1pct_fpr"] == pytest.approx(recall[alarms <= 0.01].max())
    assert result["recall_at_5pct_fpr"] == pytest.approx(recall[alarms <= 0.05].max())
    assert result["brier"] == pytest.approx(sk.brier_score_loss(gold, scores))
    assert result["false_positive_rate"] == pytest.approx(np.mean(scores[~gold] > 0.5))
    assert all(low <= result[name] <= high and low < high for name, (low, high) in result["intervals"].items())


def test_intervals_match_a_plain_bootstrap_when_errors_are_many():
    gold, scores, records = noisy(3000)
    samples = np.random.default_rng(0).integers(3000, size=(200, 3000))
    plain = np.quantile([sk.roc_auc_score(gold[rows], scores[rows]) for rows in samples], [0.025, 0.975])
    assert evaluate(records)[0]["intervals"]["auroc"] == pytest.approx(plain, abs=0.004)


def test_no_errors_still_leave_an_interval():
    records = [binary("human", 0.1)] * 78 + [binary("ai", 0.9)] * 50
    intervals = evaluate(records)[0]["intervals"]
    assert intervals["false_positive_rate"] == pytest.approx(binomtest(0, 78).proportion_ci(), abs=0.006)
    assert intervals["accuracy"] == pytest.approx(binomtest(128, 128).proportion_ci(), abs=0.004)
    assert all(high - low > 0.01 for low, high in intervals.values())
    assert intervals == evaluate(records)[0]["intervals"] != evaluate(records, seed=1)[0]["intervals"]


def test_uncertain_is_a_miss_but_no_false_positive():
    records = [binary("human", 0.8, "uncertain"), binary("human", 0.1), binary("ai", 0.9), binary("ai", 0.7)]
    [result] = evaluate(records)
    assert (result["accuracy"], result["recall"], result["false_positive_rate"]) == (0.75, 0.75, 0)
    assert (result["uncertain"]["count"], result["confusion"]["human"]["uncertain"], result["auroc"]) == (1, 1, 0.75)


def family(gold, **probabilities):
    label = max(probabilities, key=probabilities.get)
    return {
        "label": "ai",
        "family": gold,
        "prediction": {"task": "family", "label": label, "probabilities": probabilities},
    }


def test_families_that_only_one_side_has():
    records = [
        family("human", human=0.8, openai=0.1, qwen=0.1),
        family("openai", human=0.1, openai=0.3, qwen=0.6),
        family("cohere", human=0.1, openai=0.8, qwen=0.1),
    ]
    [result] = evaluate(records)
    assert list(result["classes"]) == ["cohere", "human", "openai"]
    assert result["accuracy"] == pytest.approx(1 / 3)
    assert "cohere" in result["warnings"][0]
    [result] = evaluate(records, classes=["human", "openai"])
    assert (result["accuracy"], result["among_gold_classes"]["accuracy"], result["left_out"]) == (0.5, 1, 1)


def test_multi_class_scores_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    gold, table = random.integers(3, size=90), random.dirichlet([1, 1, 1], 90)
    records = [
        family(int(g), **dict(zip("012", row.tolist(), strict=True))) for g, row in zip(gold, table, strict=True)
    ]
    [result] = evaluate(records)
    assert result["accuracy"] == pytest.approx(np.mean(table.argmax(1) == gold))
    assert result["auroc"] == pytest.approx(sk.roc_auc_score(gold, table, multi_class="ovr"))
    assert result["brier"] == pytest.approx(sk.brier_score_loss(gold, table))


def test_a_binary_model_on_collaboration_labels():
    assert evaluate([binary("polished", 0.9), binary("human", 0.1)])[0]["accuracy"] == 1


@pytest.mark.parametrize(
    ("records", "options", "remedy"),
    [
        ([], {}, "no records"),
        ([{"label": "ai"}], {}, "bmas predict"),
        ([binary(None, 0.9)], {}, "--target"),
        ([binary(1, 0.9), binary(0, 0.1)], {}, "--input-format"),
        ([binary("ai", float("nan"))], {}, "from 0 to 1"),
        ([binary("ai", 0.9)], {"classes": ["x"]}, "--classes"),
        ([binary("ai", 0.9, id=n) for n in range(1002)], {"by": ["id"]}, "fewer"),
    ],
)
def test_bad_input_names_its_remedy(records, options, remedy):
    with pytest.raises(BmasError, match=remedy):
        evaluate(records, **options)


def test_command_slices_and_warns():
    records = [
        binary("ai", 0.9, text="a " * 120, attack="b"),
        binary("ai", 0.2, text="a", attack="a"),
        binary("human", 0.1, text=""),
    ]
    records[0]["prediction"]["trained_on"] = True
    done = bmas("evaluate", "--by", "attack", "--by", "length", input=records)
    assert [(row["value"], row["n"], row["accuracy"]) for row in done.records] == [
        (None, 3, 2 / 3), ("a", 1, 0), ("b", 1, 1), (None, 1, 1), ("0-49", 2, 0.5), ("100-199", 1, 1),
    ]  # fmt: skip
    assert "at least 1 of these texts were in the model's training set" in done.err


def test_command_takes_other_keys():
    [result] = bmas(
        "evaluate", "--key", "guess", "--target", "y", input=[{"y": 0, "guess": "0"}, {"y": 1, "guess": 0}]
    ).records
    assert result["accuracy"] == 0.5


def test_terminal_gets_tables_in_which_text_stays_text():
    records = [binary("ai", 0.9, source="[red]x\x1b[2J"), binary("human", 0.1, source="y")]
    screen = on_terminal("evaluate", "--by", "source", input=records)
    for expected in "Recall", "MCC", "AUROC", "Confusion matrix", "Uncertain: 0 of 2", "[red]x\\x1b[2J":
        assert expected in screen
    assert "\x1b[2J" not in screen


def test_a_blank_label_is_not_taken_for_a_machine():
    with pytest.raises(BmasError, match="no gold label"):
        evaluate([binary("human", 0.1), binary("", 0.9)])
