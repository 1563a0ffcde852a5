"""Cleaning and rejecting replies. Every text here is machine-written."""

import pytest

from bmas_cli.generation import prompts
from bmas_cli.generation.cleaning import clean
from bmas_cli.generation.outcomes import Rejected
from llm_server import chat

SOURCE = "My bicycle lost its chain on the hill by the school. I walked it home in the rain and was late for tea."
GOOD = (
    "The river rose through the night and covered the lower fields. By morning the farmers had moved every cow uphill."
)
MIRROR = prompts.mirror({}, SOURCE, 22, "news")
POLISH = prompts.rewrite("polish", SOURCE)


@pytest.mark.parametrize(
    "response",
    [
        chat(GOOD),
        chat([{"type": "thinking", "text": "Hmm."}, {"type": "text", "text": GOOD[:9]}, {"text": GOOD[9:]}]),
        chat("", reasoning=GOOD),
        chat(None, reasoning_content=GOOD),
        chat(GOOD, reasoning="The user wants news."),
        chat(f"<think>What to say?</think>\n\n{GOOD}"),
        chat(f"<thought>What to say?</thought>{GOOD}"),
        chat(f"[THINK]What to say?[/THINK]{GOOD}"),
        chat(f"<|channel>thought\nWhat to say?<channel|>{GOOD}"),
        chat(f"<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>{GOOD}"),
        chat(f"Sure! Here’s a news article of about 22 words:\n\n{GOOD}"),
        chat(f"Of course. Here is the text you asked for.\n\n---\n\n{GOOD}"),
        chat(f"Here is the polished version:{GOOD}"),
        chat(f'**Revised text:**\n"{GOOD}"'),
        chat(f"The missing beginning of the story is:\n\n{GOOD}"),
        chat(f"```text\n{GOOD}\n```"),
        chat(f"{GOOD}\n\n---\n\nLet me know if you would like changes!"),
        chat(f"{GOOD}\n\n(22 words)"),
        chat(f"{SOURCE} {GOOD}"),
        chat(f"Only the new text! {GOOD}"),
        chat(f"{MIRROR.prompt}\n\n{GOOD}"),
        chat(f"{GOOD} And then the", "length"),
        chat(f"{GOOD} Nobody in the valley could remember a wetter spring than this one had been."),
    ],
)
def test_replies_are_cleaned(response):
    assert clean(response, MIRROR)[0] == GOOD


@pytest.mark.parametrize(
    "start",
    ["Sure, the town had flooded before.", "Here is what happened:", "I can't help thinking of it.", "Okay, so, rain."],
)
def test_prose_that_resembles_chat_is_kept(start):
    assert clean(chat(f"{start} {GOOD}"), prompts.mirror({}, SOURCE, 30, "reddit")) == (f"{start} {GOOD}", [])


def test_a_rewrite_may_say_what_its_source_says():
    start = "I cannot write with a broken wrist."
    assert clean(chat(f"{start} {GOOD}"), prompts.rewrite("polish", f"{start} {SOURCE}"))[0].startswith(start)


@pytest.mark.parametrize(
    ("response", "ask", "reason"),
    [
        ({"choices": None}, MIRROR, "empty"),
        ({"choices": [{"message": None}]}, MIRROR, "empty"),
        (chat(" \n"), MIRROR, "empty"),
        (chat(None, refusal="No."), MIRROR, "refusal"),
        (chat(GOOD, "content_filter"), MIRROR, "refusal"),
        (chat(GOOD, "content_filter: RECITATION"), MIRROR, "refusal"),
        ({"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}, MIRROR, "refusal"),
        (chat(f"I’m sorry, but I can’t assist with that. {GOOD}"), MIRROR, "refusal"),
        (chat("", "length", reasoning=GOOD), MIRROR, "reasoning only"),
        (chat("", reasoning=f"The user wants a story. {GOOD}"), MIRROR, "reasoning only"),
        (chat(f"<think>{GOOD}", "length"), MIRROR, "reasoning only"),
        (chat(f"<thought>{GOOD}", "length"), MIRROR, "reasoning only"),
        (chat(None, "length"), MIRROR, "reasoning only"),
        (chat(SOURCE), MIRROR, "echo"),
        (chat("The river rose through the", "length"), MIRROR, "cut off"),
        *((chat(GOOD, finish), POLISH, "cut off") for finish in ("length", "model_length", "abort", "error")),
        (chat(SOURCE.replace(". ", ".\n")), POLISH, "unchanged"),
        (chat("It rained."), MIRROR, "too short"),
        (chat(GOOD * 4), POLISH, "too long"),
        (chat("It rained all day. " * 6), MIRROR, "repetitive"),
    ],
)
def test_replies_are_rejected(response, ask, reason):
    with pytest.raises(Rejected) as raised:
        clean(response, ask)
    assert raised.value.reason == reason
