import asyncio
import threading

from skipflow_tf.server.batching import MOST_SHARING, Batcher, Essay
from skipflow_tf.text.batches import ESSAYS_A_CALL


class Echo:
    def __init__(self):
        self.calls, self.started, self.go = [], threading.Event(), threading.Event()
        self.go.set()

    def __call__(self, essays):
        self.calls.append([essay.text for essay in essays])
        self.started.set()
        assert self.go.wait(30)
        if "bad" in self.calls[-1]:
            raise ValueError
        return [{"text": essay.text} for essay in essays]


async def ask(batcher, scoring, *texts):
    return [row["text"] for row in await batcher.run(scoring, list(map(Essay, texts)))]


def together(*requests):
    async def run():
        batcher = Batcher()
        return await asyncio.gather(*(ask(batcher, *r) for r in requests), return_exceptions=True)

    return asyncio.run(run())


def test_waiting_requests_share_a_call_of_their_own_scorer():
    one, other = Echo(), Echo()
    assert together((one, "a"), (other, "b"), (one, "c", "d")) == [["a"], ["b"], ["c", "d"]]
    assert (one.calls, other.calls) == ([["a", "c", "d"]], [["b"]])


def test_a_failure_reaches_only_the_request_that_caused_it():
    echo = Echo()
    first, failed, last = together((echo, "a"), (echo, "bad"), (echo, "c"))
    assert (first, type(failed), last) == (["a"], ValueError, ["c"])


def test_strangers_essays_are_never_enough_to_be_judged_as_a_class():
    echo, names = Echo(), list(map(str, range(2 * MOST_SHARING)))
    assert together(*((echo, name) for name in names)) == [[name] for name in names]
    assert list(map(len, echo.calls)) == [MOST_SHARING] * 2


def test_a_small_request_is_answered_while_a_large_one_is_being_scored():
    held, large = Echo(), list(map(str, range(ESSAYS_A_CALL + 1)))

    async def run():
        batcher = Batcher()
        held.go.clear()
        upload = asyncio.create_task(ask(batcher, held, *large))
        await asyncio.to_thread(held.started.wait)
        small = await ask(batcher, Echo(), "small")
        held.go.set()
        return small, await upload

    assert asyncio.run(run()) == (["small"], large)
    assert list(map(len, held.calls)) == [ESSAYS_A_CALL, 1]
