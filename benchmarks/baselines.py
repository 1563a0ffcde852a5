"""What one would write without bmas, short of torch. Each command is named for the stage that it stands beside."""

import json
import math
import pickle
import random
import re
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import typer

app = typer.Typer(pretty_exceptions_enable=False)


def blocks(path: Path, size: int | None) -> Iterator[list[dict[str, Any]]]:
    with path.open(encoding="utf-8") as lines:
        while block := [json.loads(line) for line in islice(lines, size)]:
            yield block


def write(records: list[dict[str, Any]], results: list[Any]) -> None:
    pairs = zip(records, results, strict=True)
    print("\n".join(json.dumps({**record, "result": result}) for record, result in pairs), flush=True)


@app.command()
def normalize(path: Path) -> None:
    """Look-alike and invisible characters go wherever they are, and SymSpell sees each unknown word once."""
    from importlib.resources import files

    from symspellpy import SymSpell, Verbosity

    from bmas_cli.text.lookalikes import table

    letters, words = table().latin | dict.fromkeys(map(ord, "\u200b\u200c\u200d\u2060\ufeff")), re.compile("[a-z]{4,}")
    speller = SymSpell(max_dictionary_edit_distance=1)
    speller.load_dictionary(str(files("symspellpy") / "frequency_dictionary_en_82_765.txt"), 0, 1)
    known, spelt = speller.words, cache(lambda word: speller.lookup(word, Verbosity.TOP, include_unknown=True)[0].term)

    def repaired(text: str) -> str:
        text = text if text.isascii() else text.translate(letters)
        return words.sub(lambda match: word if (word := match[0]) in known else spelt(word), text)

    for records in blocks(path, 200):
        write(records, [repaired(record["text"]) for record in records])


@app.command()
def perturb_homoglyph(path: Path) -> None:
    from bmas_cli.text.attacks import LOOKALIKES

    draw, choose = random.random, random.choice
    for records in blocks(path, 200):
        for record in records:
            letters = [choose(LOOKALIKES[c]) if c in LOOKALIKES and draw() < 0.1 else c for c in record["text"]]
            record["text"] = "".join(letters)
        write(records, ["homoglyph"] * len(records))


@app.command()
def featurize_implicit(path: Path) -> None:
    """The six features, each straight from its library."""
    from collections import Counter

    import jiwer
    from rapidfuzz.distance import Levenshtein
    from sacrebleu.metrics import BLEU

    from bmas_cli.text.repair import repair

    bleu = BLEU(effective_order=True, tokenize="none")

    def features(text: str) -> list[float]:
        repaired = repair(text)
        ours, theirs = Counter(text.split()), Counter(repaired.text.split())
        cosine = (
            sum(count * theirs[word] for word, count in ours.items())
            / math.hypot(*ours.values())
            / math.hypot(*theirs.values())
        )
        overlap = len(ours.keys() & theirs.keys()) / len(ours.keys() | theirs.keys())
        scores = bleu.sentence_score(text, [repaired.text]).score, jiwer.wer(repaired.text, text)
        return [cosine, Levenshtein.distance(text, repaired.text), overlap, repaired.counts["homoglyph"], *scores]

    for records in blocks(path, 200):
        write(records, [features(record["text"]) for record in records])


@app.command()
def featurize_nela(path: Path) -> None:
    """Only the tagger and VADER, which a plain loop for NELA's features would call before it counted anything."""
    from textblob.en.taggers import PatternTagger
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    tagger, vader = PatternTagger(), SentimentIntensityAnalyzer()
    for records in blocks(path, 200):
        write(records, [[len(tagger.tag(r["text"])), vader.polarity_scores(r["text"])] for r in records])


def _vectorizer(ngrams: int = 2, terms: int = 50_000) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(ngram_range=(1, ngrams), max_features=terms, sublinear_tf=True)


@app.command()
def featurize_tfidf(path: Path) -> None:
    [records] = blocks(path, None)
    rows = _vectorizer().fit_transform([record["text"] for record in records])
    spans = map(slice, rows.indptr, rows.indptr[1:])
    write(records, [[rows.indices[span].tolist(), rows.data[span].round(6).tolist()] for span in spans])


@app.command()
def train_lr(path: Path, out: Path, like_bundled: bool = False) -> None:
    """As `bmas train --model lr`, or with as many terms, of the same orders, as the bundled tfidf."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    [records] = blocks(path, None)
    vectorizer = _vectorizer(3, 130_000) if like_bundled else _vectorizer()
    model = make_pipeline(vectorizer, LogisticRegression(C=20, max_iter=300))
    out.write_bytes(pickle.dumps(model.fit([r["text"] for r in records], [r["label"] for r in records])))


@app.command()
def predict_tfidf(path: Path, fitted: Path) -> None:
    model = pickle.loads(fitted.read_bytes())
    for records in blocks(path, 2000):
        write(records, model.predict_proba([record["text"] for record in records])[:, 1].tolist())


@app.command()
def split(path: Path) -> None:
    from sklearn.model_selection import GroupShuffleSplit

    [records] = blocks(path, None)
    groups = [str(record.get("group", record["id"])) for record in records]
    held_out = set(next(GroupShuffleSplit(1, test_size=0.3).split(records, groups=groups))[1].tolist())
    write(records, ["test" if row in held_out else "train" for row in range(len(records))])


@app.command()
def evaluate(path: Path) -> None:
    from sklearn import metrics

    rows = [(record["label"], record["prediction"]) for block in blocks(path, 200) for record in block]
    gold, found = [label == "ai" for label, _ in rows], [prediction["label"] == "ai" for _, prediction in rows]
    chances = [prediction["probabilities"]["ai"] for _, prediction in rows]
    print(metrics.classification_report(gold, found), metrics.matthews_corrcoef(gold, found))
    print(metrics.roc_auc_score(gold, chances), metrics.brier_score_loss(gold, chances))


@app.command()
def export(path: Path) -> None:
    for records in blocks(path, 200):
        print("\n".join(json.dumps({"id": record["id"], "label": record["prediction"]["score"]}) for record in records))


@app.command()
def batch(folder: Path, out: Path) -> None:
    from bmas_cli.parallel import usable_cores

    out.mkdir()
    predict = [sys.executable, "-m", "bmas_cli", "predict", "--model", "tfidf", "--jobs", "1"]
    command = ["xargs", f"-P{usable_cores()}", "-I{}", *predict, f"{folder}/{{}}", "-o", f"{out}/{{}}"]
    subprocess.run(command, input="\n".join(path.name for path in folder.iterdir()), text=True, check=True)


@app.command()
def generate(path: Path, url: str) -> None:
    from concurrent.futures import ThreadPoolExecutor

    from openai import OpenAI

    client = OpenAI(base_url=url, api_key="none")

    def mirror(record: dict[str, Any]) -> str | None:
        prompt = f"Write about {len(record['text'].split())} words on the topic of: {record['text'][:200]}"
        reply = client.chat.completions.create(model="scripted", messages=[{"role": "user", "content": prompt}])
        return reply.choices[0].message.content

    with ThreadPoolExecutor(8) as pool:
        for records in blocks(path, 200):
            write(records, list(pool.map(mirror, records)))


if __name__ == "__main__":
    app()
