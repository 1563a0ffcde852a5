import csv
import io
import itertools
import os
import re
import shutil
import subprocess

import lxml.html
import pytest

from bmas_cli.errors import BmasError
from bmas_cli.evaluation.essays import essays_of
from bmas_cli.evaluation.report import csv_report, html_report
from bmas_cli.evaluation.story import Finding, error_rates
from helpers import bmas
from terminal import on_terminal

HOSTILE = '</div><script>document.title="hacked"</script><img src=x>[bold red]{{7*7}}\x1b[2J\ud800\0\u202e'


def essay(label="human", marked=None, confidence="high", text="word " * 100, **fields):
    """A record whose last `marked` characters were given to a machine."""
    chance = {"human": 0.1, "ai": 0.9}.get(label, 0.5)
    reason = "the text is not English prose" if label == "uncertain" else None
    prediction = {"label": label, "score": chance, "confidence": confidence, "fpr": 0.01, "reason": reason}
    record = {
        "id": "a",
        "text": text,
        "prediction": prediction | {"probabilities": {"human": 1 - chance, "ai": chance}},
    }
    if marked is not None:
        cuts = (0, len(text) - marked, "human", 0.1), (len(text) - marked, len(text), "ai", 0.9)
        spans = [dict(zip(("start", "end", "label", "score"), cut, strict=True)) for cut in cuts if cut[0] < cut[1]]
        record["segmentation"] = {"spans": spans}
    return record | fields


def told(record):
    return next(essays_of([record]))


@pytest.mark.parametrize(
    ("record", "finding", "words"),
    [
        (essay("ai"), Finding.MACHINE, "likely machine-written"),
        (essay("ai", 500), Finding.MACHINE, "100% of its words"),
        (essay("ai", 500, "low"), Finding.MIXED, "borderline"),
        (essay("ai", 250), Finding.PASSAGES, "About 50%"),
        (essay("ai", 25), Finding.MIXED, "only one passage (5 of 100 words)"),
        (essay("ai", 0), Finding.MIXED, "no passage stood out"),
        (essay("human"), Finding.CLEAR, "not checked one by one"),
        (essay("human", 0), Finding.CLEAR, "no passage stood out"),
        (essay("human", 100), Finding.PASSAGES, "one passage (20 of 100 words) may be"),
        (essay("human", 450), Finding.MIXED, "disagree"),
        (essay("uncertain", 450), Finding.WITHHELD, "not English prose. This says nothing"),
        (essay("uncertain", text="", unreadable="it is a scan"), Finding.UNREAD, "It is a scan."),
        (essay("uncertain", text="", unreadable="bmas does not read it"), Finding.UNREAD, ". bmas does"),
        (essay(prediction={"label": "other", "probabilities": {"human": 0.1}}), Finding.CLASSIFIED, "named families"),
        (essay(prediction={"label": "polished", "probabilities": {"human": 0.1}}), Finding.CLASSIFIED, "polished"),
        (essay(prediction={"label": "qwen", "probabilities": {"human": 0.1}, "reason": "weak"}), Finding.MIXED, "qwen"),
        (
            {key: value for key, value in essay(marked=50).items() if key != "prediction"},
            Finding.PASSAGES,
            "no verdict",
        ),
    ],
)
def test_one_story(record, finding, words):
    story = told(record).story
    assert story.finding is finding
    assert words in f"{story.headline} {story.detail}"


def test_a_story_is_never_stronger_than_its_evidence():
    for label, marked, confidence in itertools.product(
        ["human", "ai", "uncertain"], range(0, 501, 50), ["low", "high"]
    ):
        result = told(essay(label, marked, confidence))
        assert (result.story.finding is Finding.MACHINE) == (label == "ai" and marked >= 400 and confidence != "low")
        assert (result.story.finding is Finding.CLEAR) == (label == "human" and not marked)
        assert bool(result.passages) == (label != "uncertain" and marked > 0)


def test_tampering_is_counted_without_normalize_and_misspelling_is_none():
    assert "100 invisible characters" in told(essay(text="wo\u200brd " * 100)).remarks[0]
    assert not told(essay(text="word " * 100 + "hy\xadphen")).remarks
    assert not told(essay(text="a line of a narrow col\xad\numn " * 20)).remarks
    assert not told(essay(artifacts={"invisible": 0, "homoglyph": 0, "case": 0, "spelling": 40})).remarks


def test_error_rates_in_plain_words():
    assert re.search("1 in 100 .* all 30 .* about 26%.* marked in about 1 in 50 ", error_rates([0.01] * 30, [0.02]))
    assert "about 10 would" in error_rates([0.01] * 1000, [])
    assert error_rates([0.01, None], [None]).count("is not known") == 2


def test_the_page_is_self_contained_and_text_stays_text(tmp_path):
    record = essay("ai", 20, text=HOSTILE, id=HOSTILE, name=HOSTILE, read_warning=HOSTILE)
    other = essay(label=HOSTILE) | {"label": HOSTILE}
    bmas("report", "-o", tmp_path / "report.html", input=[record, other])
    page = lxml.html.fromstring((tmp_path / "report.html").read_bytes())
    assert (len(page.xpath("//script")), page.xpath("//img | //@src")) == (1, [])
    assert all(link.startswith(("#", "data:")) for link in page.xpath("//@href"))
    assert page.find_class("text")[0].text_content() == ascii(HOSTILE)[1:-1]
    (tmp_path / "essay.txt").write_text("Mine.")
    assert len(bmas("normalize", "--no-spelling", tmp_path).records) == 1  # the report is not taken for an essay


def test_plots_come_with_labels():
    records = [essay(label) | {"label": label} for label in ("human", "ai")]
    page = lxml.html.fromstring(html_report([*records, essay()]))
    assert page.xpath("//polyline/@points")[0].split() == ["0.0,200.0", "0.0,0.0", "200.0,0.0"]
    assert len(page.xpath("//circle")) == 2
    assert page.xpath("//table[@class='confusion']//td/text()") == ["1", "0", "0", "1"]
    assert "<svg" not in html_report([essay(), essay() | {"label": "B+"}])


def test_a_mistyped_key_does_not_hide_the_verdict():
    with pytest.raises(BmasError, match='no "predcition"'):
        html_report([essay("uncertain", 450)], key="predcition")


def test_csv_runs_no_formula():
    names = ["=1+1", " @x", "-2", "a;=b", "\t=c", "Zoë"]
    table = csv_report(essay("ai", 250, id=name) for name in names)
    rows = list(csv.DictReader(io.StringIO(table.encode().decode("utf-8-sig"))))
    assert [row["id"] for row in rows] == ["'=1+1", "' @x", "'-2", "a;'=b", "\\t=c", "Zoë"]
    assert (rows[0]["finding"], rows[0]["score"], rows[0]["share_of_words_marked"]) == (
        "Passages to check",
        "0.9",
        "0.5",
    )
    assert table.startswith("\ufeff")


def test_the_suffix_picks_the_form(tmp_path):
    bmas("report", "-o", tmp_path / "a.csv", input=[essay()])
    assert (tmp_path / "a.csv").read_text().startswith("id,name,finding")
    assert "print the .html" in bmas("report", "-o", tmp_path / "a.pdf", input=[essay()], code=2).err


def test_the_terminal_view_is_coloured_and_text_stays_text():
    screen = on_terminal("report", input=[essay("ai", 5, text=f"{HOSTILE} last.", id=HOSTILE)])
    assert re.search(r"\x1b\[[0-9;]+m⟦last\.⟧", screen)
    assert "[bold red]{{7*7}}\\x1b[2J" in screen
    assert "\x1b[2J" not in screen


@pytest.mark.parametrize(("records", "remedy"), [([], "no records"), ([{"text": "a"}], "bmas predict")])
def test_nothing_to_report(records, remedy):
    with pytest.raises(BmasError, match=remedy):
        html_report(records)


DRIVER = """<iframe src="report.html"></iframe><script>onload = () => {
  const page = frames[0].document, seen = [page.title];
  const list = () => seen.push([...page.querySelectorAll("tbody tr:not([hidden]) a")].map((a) => a.textContent).join());
  list(); page.querySelector("th button").click(); list();
  page.querySelector("button[value=CLEAR]").click(); list();
  document.body.textContent = [...seen, page.querySelectorAll("article:not([hidden])").length].join("|");
}</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_sorting_and_filtering_in_a_browser(tmp_path):
    records = [essay(id="e10", text=HOSTILE), essay("ai", id="e9"), essay(id="e2")]
    (tmp_path / "report.html").write_text(html_report(records), encoding="utf-8")
    (tmp_path / "driver.html").write_text(DRIVER)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync allow-file-access-from-files dump-dom" + " no-sandbox" * (os.geteuid() == 0)
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    done = subprocess.run([*command, (tmp_path / "driver.html").as_uri()], capture_output=True, text=True, timeout=120)
    assert "Machine-writing report|e9,e10,e2|e2,e9,e10|e2,e10|2" in done.stdout
