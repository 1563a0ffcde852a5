"""No call is lost or paid for twice, and no key gets out. Every request goes to a server that the test starts."""

import hashlib
import signal
import sqlite3
import subprocess
import threading
import time
from contextlib import closing
from email.utils import formatdate

import pytest

from bmas_cli.errors import BmasError, UsageError
from bmas_cli.generation.endpoint import Endpoint
from bmas_cli.generation.generate import generate
from bmas_cli.generation.reply_cache import ReplyCache
from helpers import BMAS, bmas, jsonl
from llm_server import Failure, chat, humans, obedient, serve

KEY = "sk-test-0123456789abcdef"


@pytest.fixture
def run(tmp_path):
    def run(server, records=None, **options):
        endpoint = Endpoint("m", base_url=server.url, **{"cache": tmp_path / "replies", **options})
        return list(generate(records or humans(1), endpoint))

    return run


def slow(body):
    time.sleep(0.15)
    return obedient(body)


def test_concurrency_is_used_and_bounded(run):
    together = threading.Barrier(3, timeout=20)
    with serve(default=lambda body: (together.wait(), obedient(body))[1]) as server:
        made = run(server, humans(9), concurrency=3)
    assert [record["source_id"] for record in made] == [f"h{row}" for row in range(9)]
    assert server.most_busy == 3


def test_nothing_is_paid_for_twice(run, capsys):
    with serve(chat("I cannot help with that."), default=slow) as server:
        made = run(server, humans(1) * 4)
        assert run(server, humans(1) * 4) == made
    assert len(server.requests) == 2
    assert "usage: 0 calls" in capsys.readouterr().err


@pytest.mark.parametrize("form", ["seconds", "milliseconds", "date", "body"])
def test_retry_after_is_honoured(run, form):
    def limited(_):
        if form == "body":
            return Failure(429, body=[{"error": {"message": "Quota", "details": [{"retryDelay": "0.8s"}]}}])
        date = formatdate(time.time() + 1.8, usegmt=True)
        seconds = {"Retry-After": 0.8 if form == "seconds" else date}
        return Failure(429, headers={"retry-after-ms": 800} if form == "milliseconds" else seconds)

    with serve(limited) as server:
        assert run(server)
    assert server.requests[1]["at"] - server.requests[0]["at"] >= 0.8


def test_server_errors_time_outs_and_null_choices_are_tried_again(run):
    release = threading.Event()
    hang = lambda _: (release.wait(20), b"")[1]  # noqa: E731
    with serve(hang, Failure(503, headers={"Retry-After": 0.01}), {"choices": None}) as server:
        assert run(server, timeout=1)
        release.set()
    assert len(server.requests) == 4


@pytest.mark.parametrize(
    ("reply", "message", "calls"),
    [
        (Failure(500, "boom", {"Retry-After": 0.01}), r"500 \(boom\).*resume", 3),
        (Failure(429, "insufficient_quota"), "out of credit", 1),
        (Failure(402), "out of credit", 1),
        (Failure(429, body={"error": {"code": "credit_balance_exhausted"}}), "out of credit", 1),
        (Failure(403, "api_key_spend_limit_exceeded"), "over its limit", 1),
        (Failure(400, "You have reached your specified API usage limits."), "over its limit", 1),
        (Failure(404, body=[{"error": {"code": 404, "message": "no model"}}]), r"404 \(no model\)", 1),
        (Failure(404, "no such model"), "no such model.*check the model", 1),
        (b"<html>", "check the base URL", 1),
    ],
)
def test_a_failing_server_stops_the_run(run, reply, message, calls):
    with serve(default=reply) as server, pytest.raises(BmasError, match=message):
        run(server, humans(30), concurrency=1, retries=2)
    assert len(server.requests) == calls


def test_a_base_url_without_v1_is_named_as_the_likely_cause(run):
    with serve(default=Failure(404)) as server:
        server.url = server.url.removesuffix("/v1")
        with pytest.raises(BmasError, match="usually ends in /v1"):
            run(server)


def test_a_run_that_keeps_nothing_stops_early(run):
    with serve(default=chat("")) as server, pytest.raises(BmasError, match="no text could be made: empty 20"):
        run(server, humans(500), concurrency=1)
    assert len(server.requests) < 100


def test_one_refused_text_does_not_stop_the_rest(run, capsys):
    with serve(Failure(400, "context too long")) as server:
        assert len(run(server, humans(3), concurrency=1)) == 2
    assert "record 'h0': no mirror text: refused by the server (context too long)" in capsys.readouterr().err


@pytest.mark.parametrize(("provider", "refused"), [("openai", "max_completion_tokens"), ("local", "max_tokens")])
def test_the_token_limit_takes_the_name_that_the_server_knows(run, monkeypatch, provider, refused):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    unknown = Failure(400, f"Unsupported parameter: '{refused}'")
    with serve(default=lambda body: unknown if refused in body else obedient(body)) as server:
        assert len(run(server, humans(3), provider=provider, concurrency=1, max_tokens=99)) == 3
    assert len(server.requests) == 4
    assert 99 in server.requests[-1]["body"].values()


def test_a_token_limit_that_is_too_high_keeps_its_name(run):
    """DeepSeek would ignore the other name, and every later reply would have no limit."""
    with serve(Failure(400, "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]")) as server:
        assert len(run(server, humans(3), concurrency=1)) == 2
    assert ["max_tokens" in request["body"] for request in server.requests] == [True] * 3


def test_hidden_reasoning_is_counted_and_a_key_of_digits_spoils_no_number(run, monkeypatch, capsys):
    monkeypatch.setenv("BMAS_API_KEY", "123456")
    counts = {"created": 1712345678, "usage": {"prompt_tokens": 7, "completion_tokens": 11, "total_tokens": 518}}
    with serve(default=lambda body: obedient(body) | counts) as server:
        assert run(server)
    assert "7 input tokens, 511 output tokens" in capsys.readouterr().err


def test_a_key_goes_only_where_it_is_meant_to(run, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_ORG_ID", "org-secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"api-key: {KEY}\nauthorization: Bearer {KEY}")
    monkeypatch.setenv("DEEPSEEK_API_KEY", " deep-key\n")
    with serve() as server:
        run(server)
        run(server, provider="deepseek")
    assert not any(secret in str(request["headers"]) for request in server.requests for secret in (KEY, "org-secret"))
    assert server.requests[1]["headers"]["Authorization"] == "Bearer deep-key"
    with serve() as server:
        run(server, provider="openai")
    assert [server.requests[0]["headers"][name] for name in ("api-key", "OpenAI-Organization")] == [KEY, "org-secret"]


def test_a_wrong_key_stops_at_once_and_no_key_is_shown_or_saved(tmp_path):
    quoting = lambda body: {**obedient(body), "debug": KEY}  # noqa: E731
    with serve(quoting, Failure(400, f"bad {KEY}"), default=Failure(401, f"Wrong: {KEY}")) as server:
        options = "--base-url", server.url, "--model", "m", "--concurrency", "1", "--cache", tmp_path / "replies"
        done = subprocess.run(
            [*BMAS, "generate", *options],
            input=jsonl(humans(50)),
            capture_output=True,
            env={"BMAS_API_KEY": KEY, "BMAS_DEBUG": "1"},
        )
    assert (done.returncode, len(server.requests)) == (1, 3)
    assert b"refused the API key; check BMAS_API_KEY" in done.stderr
    assert KEY.encode() not in done.stdout + done.stderr + (tmp_path / "replies").read_bytes()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"base_url": "localhost:8000"},
        {"base_url": f"http://u:{KEY}@localhost"},
        {"provider": "local", "api_key_env": KEY},
    ],
)
def test_bad_endpoints_are_refused_without_quoting_a_key(options):
    with pytest.raises(UsageError) as raised:
        Endpoint("m", **options)
    assert KEY not in str(raised.value)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_resumes(tmp_path, how):
    stuck, release = threading.Event(), threading.Event()
    (tmp_path / "in.jsonl").write_bytes(jsonl(humans(6)))
    with serve(*[obedient] * 3, lambda body: (stuck.set(), release.wait(20), obedient(body))[2]) as server:
        command = ["generate", "in.jsonl", "--base-url", server.url, "--model", "m", "--concurrency", "1"]
        command += ["--cache", "replies", "-o", "out.jsonl"]
        with subprocess.Popen([*BMAS, *command], cwd=tmp_path, stderr=subprocess.PIPE) as process:
            assert stuck.wait(60)
            process.send_signal(how)
            assert (b"saving the replies" in process.stderr.readline()) == (how == signal.SIGINT)
            release.set()
            process.communicate()
        assert not (tmp_path / "out.jsonl").exists()
        bmas(*command, cwd=tmp_path)
    assert len((tmp_path / "out.jsonl").read_text().splitlines()) == 6
    assert len(server.requests) == 6 + (how == signal.SIGKILL)  # only a kill loses the call under way


def test_format_1_of_the_cache_stays_readable(tmp_path):
    """Users keep this file for ever, so neither the layout nor the key may change."""
    with closing(sqlite3.connect(tmp_path / "old")) as database:
        database.executescript("""
            PRAGMA application_id = 1651335539; PRAGMA user_version = 1;
            CREATE TABLE replies (key TEXT PRIMARY KEY, request TEXT, response TEXT, created TEXT);
            INSERT INTO replies VALUES
                ('95571c49237c5397a246941be67509c325c1045aa36101f13f11827c9e26dfaa', '', '{"choices": [1]}', '');
        """)
    with closing(ReplyCache(tmp_path / "old")) as cache:
        assert cache.get({"url": "u", "draw": "d", "body": {"model": "é"}}) == {"choices": [1]}


def test_requests_keep_their_cache_keys(run, tmp_path):
    with serve() as server:
        run(server)
    with closing(sqlite3.connect(tmp_path / "replies")) as database:
        [(request,)] = database.execute("SELECT request FROM replies")
    assert hashlib.sha256(request.replace(server.url, "").encode()).hexdigest()[:12] == "29264a591717"


@pytest.mark.parametrize(
    ("sql", "message"), [("PRAGMA user_version = 2", "upgrade"), ("PRAGMA application_id = 0", "not a")]
)
def test_other_files_are_refused_before_any_call(run, tmp_path, sql, message):
    ReplyCache(tmp_path / "replies").close()
    with closing(sqlite3.connect(tmp_path / "replies")) as database:
        database.execute(sql)
    (tmp_path / "notes").write_text("my notes " * 99)
    with serve() as server:
        with pytest.raises(BmasError, match=message):
            run(server)
        with pytest.raises(BmasError, match="not a database"):
            run(server, cache=tmp_path / "notes")
    assert not server.requests
    assert (tmp_path / "notes").read_text() == "my notes " * 99


def test_a_shared_tasks_integer_label_does_not_pass_to_a_machines_text(run):
    with serve() as server:
        [made] = run(server, humans(1, label="human", task_label=0))
    assert (made["label"], "task_label" in made) == ("ai", False)
