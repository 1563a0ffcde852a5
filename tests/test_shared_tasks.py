import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from bmas_cli.errors import BmasError
from bmas_cli.evaluation.official import evaluate_submission, pan_metrics
from bmas_cli.evaluation.raid import raid_metrics
from bmas_cli.records.reader import read_records
from bmas_cli.records.submissions import export
from bmas_cli.records.tasks import TASKS
from helpers import CORPUS, bmas, jsonl, needs_corpus


def predicted(record, label=None, score=None, **probabilities):
    label = label or max(probabilities, key=probabilities.get)
    return {**record, "prediction": {"label": label, "score": score, "probabilities": probabilities}}


def adapt(task, record):
    return TASKS[task].adapt(record)


def test_collab_integers_are_in_the_official_order(tmp_path):
    names = ["human", "polished", "humanized", "continued", "mixed", "edited"]
    source = tmp_path / "dev.jsonl"
    source.write_bytes(jsonl({"text": "x", "label": number} for number in range(6)))
    records = list(read_records([source], input_format="pan25-collab"))
    assert [(record["label"], record["task_label"]) for record in records] == list(zip(names, range(6), strict=True))
    records = [predicted(record, **dict.fromkeys([*names, "ai"], 0.1) | {record["label"]: 0.4}) for record in records]
    done = bmas("export", "--format", "pan25-collab", "--against", source, input=records)
    assert done.records == [{"id": number, "label": number} for number in range(6)]
    [result] = bmas("evaluate", "--format", "pan25-collab", "--gold", source, input=done.out).records
    assert (result["official"]["macro_recall"], result["mcc"]) == (1, 1)


def test_untouched_machine_text_and_uncertain_get_legal_classes():
    records = [
        predicted({"id": "a"}, human=0.1, polished=0.2, ai=0.7),
        predicted({"id": "b"}, "uncertain", human=0.3, mixed=0.7),
    ]
    assert export(records, "pan25-collab").answers == {"a": 2, "b": 4}


def test_only_pan_abstains():
    records = [
        predicted({"id": 1}, "uncertain", 0.5, human=0.2, ai=0.8),
        predicted({"id": 2}, "human", 0.4, human=0.3, ai=0.7),
    ]
    assert export(records, "pan25-binary").answers == {1: 0.5, 2: 0.4}
    assert export(records, "semeval-a").answers == {1: 1, 2: 1}
    assert export(records, "raid").answers == {1: 0.8, 2: 0.7}


def test_semeval_b_takes_names_or_opaque_integers():
    records = [predicted({"id": 1}, human=0.2, bloomz=0.8), predicted({"id": 2}, **{"0": 0.1, "5": 0.9})]
    assert export(records, "semeval-b").answers == {1: 4, 2: 5}
    [result] = bmas("evaluate", "--format", "semeval-b", input=[records[1] | {"label": 5}]).records
    assert result["accuracy"] == result["official"]["accuracy"] == 1


@pytest.mark.parametrize(
    ("task", "records", "message"),
    [
        ("semeval-a", [predicted({"id": 1}, human=0.1, ai=0.9)] * 2, "twice"),
        ("semeval-a", [predicted({"id": None}, human=0.1, ai=0.9)], "the id is None"),
        ("semeval-b", [predicted({"id": 1}, human=0.1, openai=0.9)], "trained on the task"),
        ("pan25-collab", [predicted({"id": 1}, human=0.1, ai=0.9)], "--task collab"),
        ("pan24-pairs", [predicted({"id": 1}, human=0.1, ai=0.9)], "--input-format"),
        ("pan24-pairs", [predicted({"pair_id": 1, "pair_side": 1}, human=0.1, ai=0.9)], "lack one"),
        ("semeval-c", [{"id": 1, "text": "a"}], "bmas segment"),
        ("raid", [], "no records"),
    ],
)
def test_export_checks_before_it_writes(task, records, message, tmp_path):
    with pytest.raises(BmasError, match=message):
        export(records, task).write(tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_missing_and_unknown_ids_are_errors(tmp_path):
    gold = tmp_path / "gold.jsonl"
    gold.write_bytes(jsonl([{"id": "a", "label": 0}, {"id": "b", "label": 1}]))
    record = predicted({"id": "a"}, human=0.9, ai=0.1)
    done = bmas("export", "--format", "semeval-a", "--against", gold, "-o", tmp_path / "out", input=[record], code=1)
    assert "with no answer: 1 ('b')" in done.err
    assert not (tmp_path / "out").exists()
    lines = [{"id": name, "label": 0} for name in "abc"]
    assert "1 ('c')" in bmas("evaluate", "--format", "semeval-a", "--gold", gold, input=lines, code=1).err


def test_the_gold_label_of_a_predicted_record_is_never_taken_for_its_answer():
    records, gold = [predicted({"id": 1, "label": 1}, human=0.9, ai=0.1)], [{"id": 1, "label": "ai"}]
    assert evaluate_submission(records, gold, "semeval-a")["official"]["accuracy"] == 0
    renamed = [{"id": 1, "label": 1, "other": records[0]["prediction"]}]
    assert evaluate_submission(renamed, gold, "semeval-a", "other")["official"]["accuracy"] == 0
    with pytest.raises(BmasError, match="--key"):
        evaluate_submission(renamed, gold, "semeval-a")


@pytest.mark.parametrize("label", ["1", True, 2, -1, 0.5, None])
def test_illegal_answers_in_a_submission(label):
    with pytest.raises(BmasError, match="an integer from 0 to 1"):
        evaluate_submission([{"id": 1, "label": label}], [{"id": 1, "label": "ai"}], "semeval-a")


def test_pairs_from_file_to_metrics(tmp_path):
    source = tmp_path / "pairs.jsonl"
    truths = {"a": ("me", "bot", [True, False]), "b": ("bot", "me", 1)}
    source.write_bytes(jsonl({"id": key, "text1": a, "text2": b, "is_human": t} for key, (a, b, t) in truths.items()))
    with pytest.raises(BmasError, match="--input-format pan24-pairs"):
        list(read_records([source]))
    records = list(read_records([source], input_format="pan24-pairs"))
    assert [record["label"] for record in records] == ["human", "ai", "ai", "human"]
    records = [
        predicted(row, human=0.25, ai=0.75) if row["text"] == "bot" else predicted(row, human=0.75, ai=0.25)
        for row in records
    ]
    done = bmas("export", "--format", "pan24-pairs", "--against", source, input=records)
    assert done.records == [{"id": "a", "is_human": 0.1}, {"id": "b", "is_human": 0.9}]
    [direct] = bmas("evaluate", "--input-format", "pan24-pairs", input=records).records
    [filed] = bmas("evaluate", "--format", "pan24-pairs", "--gold", source, input=done.out).records
    assert direct["official"] == filed["official"]
    assert (filed["official"]["brier"], filed["official"]["mean"]) == (0.99, 0.998)


def test_pan_metrics_worked_by_hand():
    truth, scores = np.array([1, 1, 1, 0, 0, 0]) == 1, np.array([0.9, 0.5, 0.2, 0.6, 0.1, 0.5])
    five = {
        "roc-auc": sk.roc_auc_score(truth, scores),
        "brier": 1 - sk.brier_score_loss(truth, scores),
        "c@1": (2 + 2 * 2 / 6) / 6,
        "f1": sk.f1_score(truth, scores > 0.5),
        "f05u": 1.25 / (1.25 + 0.25 * 3 + 1),
    }
    five["mean"] = sum(five.values()) / 5
    assert pan_metrics(truth, scores) == {key: round(value, 3) for key, value in five.items()} | {
        "confusion": [[1, 2], [1, 2]]
    }


def test_pan_metrics_that_are_undefined_are_null_and_count_as_zero():
    found = pan_metrics(np.array([False]), np.array([0.0]))
    assert [found[key] for key in ("roc-auc", "f1", "f05u", "mean")] == [None, None, None, 0.4]


@pytest.mark.filterwarnings("ignore")
def test_official_macro_averages_count_classes_that_were_only_predicted():
    gold, answers = [0, 0, 1, 1], [0, 4, 1, 1]
    records = [{"id": n, "label": TASKS["pan25-collab"].labels[label]} for n, label in enumerate(gold)]
    result = evaluate_submission(
        [{"id": n, "label": label} for n, label in enumerate(answers)], records, "pan25-collab"
    )
    assert result["official"]["macro_recall"] == pytest.approx(sk.recall_score(gold, answers, average="macro"))


@given(st.text("a \n", min_size=1, max_size=12), st.integers(0, 12))
def test_semeval_index_survives_the_trip_through_spans(text, label):
    pieces = text.split(" ")
    label = min(label, len(pieces) - 1)
    [record] = adapt("semeval-c", {"id": 0, "text": text, "label": label})
    machine = "".join(text[span["start"] : span["end"]] for span in record["spans"] if span["label"] == "ai")
    assert machine == " ".join(pieces[label:])
    answer = export([record | {"segmentation": {"spans": record["spans"]}}], "semeval-c").answers[0]
    assert answer == (label if machine else len(pieces))


def test_semeval_index_of_a_mixed_text_is_the_best_single_cut():
    spans = [
        {"start": start, "end": end, "label": label}
        for start, end, label in [(0, 2, "ai"), (2, 7, "human"), (7, 13, "ai")]
    ]
    assert export([{"id": 0, "text": "a b c d e f g", "segmentation": {"spans": spans}}], "semeval-c").answers == {0: 4}


@needs_corpus
def test_semeval_dev_file_scores_itself_perfectly():
    records = read_records([CORPUS / "semeval-c-dev.jsonl"], input_format="semeval-c")
    records = [record | {"segmentation": {"spans": record["spans"]}} for record in records]
    [result] = bmas("evaluate", "--format", "semeval-c", input=records).records
    assert (result["n"], result["official"], result["mcc"]) == (505, {"mean_absolute_error": 0}, pytest.approx(1))


def test_raid_from_csv_to_metrics(tmp_path):
    source = tmp_path / "train.csv"
    rows = [("human", n / 200) for n in range(100)] + [("gpt4", 0.9), ("gpt4", 0.1)]
    lines = [f'r{n},{model},news,none,"{score}\nx, y"' for n, (model, score) in enumerate(rows)]
    source.write_text("\n".join(["id,model,domain,attack,generation", *lines]))
    records = list(read_records([source], input_format="raid"))
    assert (records[-1]["text"], records[-1]["label"], records[0]["label"]) == ("0.1\nx, y", "ai", "human")
    records = [predicted(record, human=1 - p, ai=p) for record, (_, p) in zip(records, rows, strict=True)]
    done = bmas("export", "--format", "raid", "--input-format", "raid", "--against", source, input=records)
    assert json.loads(done.out)[100] == {"id": "r100", "score": 0.9}
    official = bmas("evaluate", "--format", "raid", "--gold", source, input=done.out).records[0]["official"]
    assert (official["tpr_at_5pct_fpr"], official["fpr_at_5pct_by_domain"]) == (0.5, {"news": 0.05})


def test_raid_sets_a_threshold_for_each_domain_and_withholds_on_ties():
    human = np.linspace(0, 0.4, 200)
    machine, domains, attacks = np.tile(np.arange(201) == 200, 2), np.repeat(["a", "b"], 201), np.full(402, "none")
    result = raid_metrics(np.r_[human, 0.45, human + 0.5, 0.6], machine, domains, attacks)
    assert result["tpr_at_5pct_fpr_by_domain"] == {"a": 1, "b": 0}
    assert raid_metrics(np.r_[human, 0.45, np.full(201, 0.5)], machine, domains, attacks)["tpr_at_5pct_fpr"] is None
