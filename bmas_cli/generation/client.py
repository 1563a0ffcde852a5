"""Calls that cost money: a bounded number at a time, each saved as it arrives, and none made twice."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self, TypeVar
from weakref import WeakValueDictionary

from bmas_cli.console import note
from bmas_cli.errors import BmasError
from bmas_cli.generation.endpoint import Endpoint
from bmas_cli.generation.reply_cache import ReplyCache, key_of
from bmas_cli.generation.responses import tokens_of
from bmas_cli.generation.transport import Transport
from bmas_cli.parallel import map_chunks

T = TypeVar("T")
R = TypeVar("R")


class NotCached(Exception):
    """A dry run came to a call that it would have to pay for."""


class Client:
    """Use it in a `with` block, at the end of which it reports what was spent."""

    def __init__(self, endpoint: Endpoint, dry_run: bool = False) -> None:
        self.endpoint = endpoint
        self.usage: Counter[str] = Counter()
        self._transport = None if dry_run else Transport(endpoint)
        self._cache = ReplyCache(endpoint.cache)
        self._pool = ThreadPoolExecutor(endpoint.concurrency)
        self._lock = threading.Lock()
        self._underway: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()

    def _count(self, **amounts: int) -> None:
        with self._lock:
            self.usage.update(amounts)

    def call(self, path: str, fields: dict[str, Any], draw: str = "") -> dict[str, Any]:
        """The response to a request, from the cache if it is there. Another `draw` is another sample."""
        body = {"model": self.endpoint.model, **fields, **self.endpoint.extra}
        request = {"url": self.endpoint.url + path, "body": body, "draw": draw}
        with self._lock:
            turn = self._underway.setdefault(key_of(request), threading.Lock())
        with turn:  # a twin of a request under way waits for its reply
            if (response := self._cache.get(request)) is not None:
                self._count(cached=1)
                return response
            if self._transport is None:
                raise NotCached
            response = self._transport.post(path, body)
            sent, received = tokens_of(response)
            self._count(calls=1, input_tokens=sent, output_tokens=received, unmetered=not sent)
            if response.get("choices") or received:  # anything else is a gateway's error, and worth asking again
                try:
                    self._cache.put(request, response)
                except BmasError as error:
                    raise self._transport.stop(str(error)) from None
            return response

    def map(self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """The results of `work`, in order, with as many running at once as the endpoint allows."""
        started = (self._pool.submit(work, item) for item in items)
        ahead = self.endpoint.concurrency * 1000
        for futures, _ in map_chunks(len, started, id, weigh=lambda _: 1000, chunk_weight=ahead, jobs=1):
            for future in futures:
                yield future.result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._transport:
            self._transport.stop()
            if self._underway and kind and not issubclass(kind, Exception):
                note("saving the replies that are on their way; interrupt again to abandon them")
        self._pool.shutdown(cancel_futures=True)
        self._cache.close()
        if self._transport:
            self._transport.close()
            unmetered = f" (the server gave no count for {self.usage['unmetered']:,})" * bool(self.usage["unmetered"])
            note(
                f"usage: {self.usage['calls']:,} calls{unmetered}, {self.usage['input_tokens']:,} input tokens, "
                f"{self.usage['output_tokens']:,} output tokens; {self.usage['cached']:,} replies from the cache"
            )
