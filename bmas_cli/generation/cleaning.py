"""From a chat response to the text that was asked for, or the reason why there is none."""

import re
from typing import Any

from bmas_cli.generation.outcomes import Rejected
from bmas_cli.generation.prompts import Ask
from bmas_cli.generation.responses import reply_of
from bmas_cli.text.sentences import sentence_spans

_WORD = re.compile(r"\w+")
_REFUSAL = re.compile(
    r"\bas an ai\b|\bi(?:'m| am) (?:just )?an? (?:ai|(?:large )?language model)\b"
    r"|\bi(?: can't| cannot| can not| won't| will not|(?:'m| am) (?:unable|not able) to| must decline to) "
    r"(?:help(?: you)? with|help you|assist|comply|fulfil|provide|generate|create|produce|write|rewrite|continue"
    r"|paraphrase|do that|complete (?:this|that))",
    re.I,
)
_WORK = (
    r"(?:text|part|version|post|article|abstract|essay|answer|passage|continuation|opening|beginning|paragraphs?|rewrite"
    r"|paraphrase|draft|response|attempt|story|review|piece|section|sentences?|entry)"
)
_ASSENT = r"(?:sure(?: thing)?|certainly|of course|okay|ok|absolutely|alright|got it|no problem)"
_OPENERS = re.compile(
    rf">?{_ASSENT}[,.!]? +(?:here|below|i can help|i'd be (?:happy|glad))\b[^\n:.!]{{0,250}}[:.!]"
    rf"|{_ASSENT}(?:!|\.(?= *\n))"
    rf"|(?:here(?:'s| is| are)|below is)\b[^\n:.!]{{0,120}}\b{_WORK}\b(?:[^\n:]{{0,250}}:|[^\n]{{0,250}}\.(?= *\n))"
    r"|here(?:'s| is) (?:an?|your) [^\n:.!]{0,250}:(?= *\n)"
    rf"|[^\n:.!]{{0,40}}\b(?:missing|rewritten|revised|new text)\b[^\n:.!]{{0,40}}:(?= *\n)"
    rf"|here(?: you go| it is)[:.!]"
    rf"|[*#]* *(?:the )?(?:(?:polished|rewritten|revised|paraphrased|humanized|missing|new) )?{_WORK}(?: is)?\**:\**"
    r"|[-*_]{3,} *\n",
    re.I,
)
_CLOSER = re.compile(
    r"\n[-*_\s(\[]{0,12}(?:let me know if (?:you|this|that)|i hope (?:this|that) (?:helps|meets)|would you like me to"
    r"|feel free to (?:ask|adjust|let me)|word count\b|\d+ words\W*\Z)[^\n]{0,300}\Z",
    re.I,
)
_WRAPPERS = (
    re.compile(r"```\w*\n(.*?)(?:```)?", re.DOTALL),
    re.compile(r'["“]([^"“”]*)["”]'),
    re.compile(r"<\w+>(.*?)(?:</\w+>)?", re.DOTALL),
)
_HEADING = re.compile(r"^(?:#{1,6} .*|\*\*[^*\n]*\*\* *|Title: .*)$\n*", re.MULTILINE)
_SENTENCE_END = re.compile(r"[.!?…][\"'”’)\]*]{0,3}\Z")
_RUN = 6  # words in a row that count as copied


def _plain(text: str) -> str:
    return text.replace("’", "'")


def _strip_chat(text: str, source: str) -> str:
    """Without what the assistant says around the text. What the source itself says there stays."""
    while (opener := _OPENERS.match(_plain(text))) and not _OPENERS.match(_plain(source)):
        text = text[opener.end() :].lstrip()
    if not _CLOSER.search(source) and (closer := _CLOSER.search(text, max(len(text) - 400, 0))):
        text = text[: closer.start()].rstrip("-*_ \n")
    for wrapper in _WRAPPERS:
        if (inner := wrapper.fullmatch(text)) and not wrapper.fullmatch(source):
            text = inner[1].strip()
    return text


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def _runs(words: list[str], length: int = _RUN) -> list[tuple[str, ...]]:
    return list(zip(*(words[shift:] for shift in range(length)), strict=False))


def _repetitive(text: str) -> bool:
    runs = _runs(_words(text), 4)
    return len(set(runs)) < 0.6 * len(runs)


def _sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def _drop_echoes(text: str, given: str) -> str:
    """Without the sentences that repeat `given`, which would put a human's words under a machine's label."""
    known = _words(given)
    runs, spelled = set(_runs(known)), " ".join(["", *known, ""])

    def echoes(sentence: str) -> bool:
        words = _words(sentence)
        if len(words) < _RUN:
            return len(words) > 2 and " ".join(["", *words, ""]) in spelled
        copied = {at + shift for at, run in enumerate(_runs(words)) if run in runs for shift in range(_RUN)}
        return 2 * len(copied) > len(words)

    return "".join(sentence for sentence in _sentences(text) if not echoes(sentence)).strip()


def _trim(text: str, words: int) -> str:
    """Up to the end of the sentence that comes nearest to `words` words."""
    ends, count = [], 0
    for start, end in sentence_spans(text):
        count += len(text[start:end].split())
        ends.append((abs(count - words), end))
    return text[: min(ends)[1]].rstrip()


def clean(response: dict[str, Any], ask: Ask) -> tuple[str, list[str]]:
    """The usable text of a response, and the repairs that it took."""
    text, cut_off = reply_of(response)
    source = ask.source.strip() if ask.rewrite else ""
    if _REFUSAL.search(_plain(text[:200])) and not _REFUSAL.search(_plain(source[:400])):
        raise Rejected("refusal")
    if cut_off and ask.rewrite:
        raise Rejected("cut off", "raise --max-tokens")
    repairs = []

    def repair(reason: str, repaired: str) -> str:
        if repaired != text:
            repairs.append(reason)
            if not _WORD.search(repaired):
                raise Rejected(reason)
        return repaired

    if not _WORD.search(text):
        raise Rejected("empty")
    text = repair("chat opener or closer", _strip_chat(text, source))
    text = repair(
        "echo", _drop_echoes(text, ask.prompt.replace(source, "") if source else f"{ask.prompt}\n\n{ask.source}")
    )
    if ask.inline:
        text = repair("Markdown", _HEADING.sub("", text).replace("**", "").strip())
    if cut_off and not _SENTENCE_END.search(text):
        text = repair("cut off", "".join(_sentences(text)[:-1]).rstrip())
    if len(text.split()) > 1.25 * ask.words and not ask.rewrite:
        text = repair("too long", _trim(text, ask.words))
    if ask.rewrite and text.split() == source.split():
        raise Rejected("unchanged")
    if len(text.split()) < 0.4 * ask.words:
        raise Rejected(next((reason for reason in repairs if reason in ("echo", "cut off")), "too short"))
    if len(text.split()) > 2 * ask.words + 10:
        raise Rejected("too long")
    if _repetitive(text) and not _repetitive(source):
        raise Rejected("repetitive")
    return text, repairs
