"""Write the files that the bundled models are calibrated on.

The corpus's `unseen` files hold sources that training lacks. Their groups fall into three parts that never mix: a
third of the even groups to choose and shape by, the other even groups for thresholds alone, and the odd to report on.
"""

import argparse
import zlib
from pathlib import Path
from random import Random

from bmas_cli.generation.splice import splice
from bmas_cli.records.reader import read_records
from bmas_cli.records.record import Record
from bmas_cli.records.spans import tile
from bmas_cli.records.writer import write_records


def read(corpus: Path, name: str) -> list[Record]:
    """A file of the corpus, such as documents/test."""
    return list(read_records([corpus / f"{name}.jsonl.zst"]))


def part(record: Record) -> str:
    """The part of an unseen file that a record's group belongs to."""
    digest = zlib.crc32(record["group"].encode())
    return "report" if digest % 2 else "thresholds" if digest // 2 % 3 else "selection"


def unseen(corpus: Path, folder: str, *parts: str) -> list[Record]:
    """The records of the parts `selection`, `thresholds` or `report` of a folder's unseen file."""
    return [record for record in read(corpus, f"{folder}/unseen") if part(record) in parts]


def pasted(documents: list[Record], count: int = 200) -> list[Record]:
    """Three human texts of one source, with 100 to 200 words of a machine's after the first."""
    random, texts = Random(0), []
    long = [record for record in documents if len(record["text"].split()) >= 100]
    human, machine = ([record for record in long if record["label"] == label] for label in ("human", "ai"))
    for guest in random.sample(machine, min(count, len(machine))):
        source = random.choice(human)["source"]
        first, *rest = random.choices([record["text"] for record in human if record["source"] == source], k=3)
        section = " ".join(guest["text"].split(" ")[:200])
        text = "\n\n".join([first, section, *rest])
        starts = [(0, "human"), (len(first) + 2, "ai"), (len(first) + len(section) + 4, "human")]
        texts.append({"text": text, "spans": tile(starts, len(text))})
    return texts


def collaborations(documents: list[Record], attacked: list[Record], count: int = 200) -> list[Record]:
    """Up to `count` examples of each collab class that documents and paraphrases of any domain can be made into."""
    found = {
        **{label: [record for record in documents if record["label"] == label] for label in ("human", "ai")},
        "continued": list(splice(documents, patterns=["hm"])),
        "mixed": list(splice(documents, patterns=["mh", "mix"])),
        "humanized": [record for record in attacked if "paraphrase" in record["attack"]],
    }
    return [
        {"text": record["text"], "label": label}
        for label, records in found.items()
        for record in Random(0).sample(records, min(count, len(records)))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    corpus, dev = arguments.corpus, read(arguments.corpus, "documents/dev")
    selection = unseen(corpus, "documents", "selection")
    mixed = unseen(corpus, "segments", "selection", "thresholds")
    files = {
        "human": [record for record in unseen(corpus, "documents", "thresholds") if record["label"] == "human"],
        "binary": selection + dev[:1500],
        "family": dev[:3000],
        "segment": [*selection, *splice(selection), *pasted(selection), *mixed],
        "collab": [
            *read(corpus, "collab/dev"),
            *unseen(corpus, "collab", "selection", "thresholds"),
            *collaborations(selection, unseen(corpus, "attacks", "selection")),
        ],
    }
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name, records in files.items():
        write_records(records, arguments.out / f"{name}.jsonl")


if __name__ == "__main__":
    main()
