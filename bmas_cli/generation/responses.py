"""Reading a response, in the many shapes that OpenAI-compatible servers give it."""

import re
from typing import Any

from bmas_cli.generation.outcomes import Rejected

# A server with no parser for a model's reasoning leaves it in the content, in that model's own marks.
_THOUGHT_START = ("<think", "<thought>", "[THINK]", "<|channel")
_THOUGHT = re.compile(
    r"\A.*(?:</think(?:ing)?>|</thought>|\[/THINK\]|<channel\|>|<\|channel\|>final<\|message\|>)", re.DOTALL
)
_DELIBERATION = re.compile(r"<think|\bthe user\b|\A\W*(okay|alright|hmm|we need to|i need to|let me|let's)\b", re.I)
# Servers add finish reasons of their own, such as Gemini's "content_filter: RECITATION" and vLLM's "abort".
_REFUSED = re.compile("content_filter|refusal")
_OUT_OF_TOKENS = re.compile("length|max_tokens|context_window")
_BROKEN_OFF = re.compile("abort|error|insufficient_system_resource")


def tokens_of(response: dict[str, Any]) -> tuple[int, int]:
    """The tokens read and written, or 0 where there is no count. Gemini counts its reasoning only in the total."""
    usage = response["usage"] if isinstance(response.get("usage"), dict) else {}
    counts = (usage.get(f"{kind}_tokens") for kind in ("prompt", "completion", "total"))
    read, written, total = (count if isinstance(count, int) else 0 for count in counts)
    return read, max(written, total - read if read else 0)


def _joined(content: object) -> str:
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    parts = [{"text": part} if isinstance(part, str) else part for part in content if isinstance(part, str | dict)]
    return "".join(part.get("text") or "" for part in parts if part.get("type", "text").endswith("text"))


def reply_of(response: dict[str, Any]) -> tuple[str, bool]:
    """A chat response's text, without any reasoning, and whether it was cut off."""
    match response.get("choices"):
        case [dict(choice), *_]:
            message = choice["message"] if isinstance(choice.get("message"), dict) else {}
            finish = str(choice.get("finish_reason"))
        case _:
            raise Rejected("empty")
    if message.get("refusal") or _REFUSED.search(finish):
        raise Rejected("refusal")
    out_of_tokens = bool(_OUT_OF_TOKENS.search(finish))
    cut_off = out_of_tokens or bool(_BROKEN_OFF.search(finish))
    text = _THOUGHT.sub("", _joined(message.get("content"))).strip()
    reasoning = str(message.get("reasoning") or message.get("reasoning_content") or "").strip()
    # OpenAI and Gemini hide their reasoning, so all that shows of it is that the tokens ran out.
    no_answer = out_of_tokens or (reasoning and (cut_off or _DELIBERATION.search(reasoning)))
    if text.startswith(_THOUGHT_START) or (not text and no_answer):
        raise Rejected("reasoning only", "raise --max-tokens")
    return text or reasoning, cut_off
