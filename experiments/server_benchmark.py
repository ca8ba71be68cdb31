"""Times a real `skipflow serve` on loopback, against scoring in batches with no server.

python -m skipflow_tf.run --data=$ASAP_DIR --prompt=1 --folds=0
python experiments/server_benchmark.py --model_dir=runs/skipflow_plus/prompt_1

Three loads take turns, a few seconds each, so that other work on the machine slows them alike:
`Scorer.score` on 512 essays at a time; eight clients that send one essay each; and those clients
while a ninth uploads a large workbook and has it scored.
"""

import asyncio
import contextlib
import dataclasses
import itertools
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from absl import flags

import skipflow_tf
from reproduce.study_tables import show
from skipflow_tf.commands import define_asap_or_sample, launch, load_asap_or_sample
from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import table_writer
from skipflow_tf.serving.loading import load_one
from skipflow_tf.text.batches import ESSAYS_A_CALL

FLAGS = flags.FlagValues()
flags.DEFINE_string("model_dir", None, "A scorer for prompt 1.", flag_values=FLAGS, required=True)
define_asap_or_sample(FLAGS)
flags.DEFINE_float("minutes", 10, "How long to go on.", lower_bound=0, flag_values=FLAGS)
flags.DEFINE_string("results", None, "Also writes the tables here.", flag_values=FLAGS)

CLIENTS = 8
UPLOADED_ESSAYS = 3000
TURN_SECONDS = 5


@dataclasses.dataclass
class Load:
    essays: int = 0
    seconds: float = 0
    errors: int = 0
    waits: list[float] = dataclasses.field(default_factory=list)


class Client:
    """HTTP at its plainest, since the clients take their CPU from the server that they time."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    @classmethod
    async def of(cls, port: int) -> "Client":
        return cls(*await asyncio.open_connection("127.0.0.1", port))

    async def post(self, path: str, body: bytes, kind: str = "application/json") -> bool:
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {kind}\r\n"
        self._writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        reply = await self._reader.readuntil(b"\r\n\r\n")
        await self._reader.readexactly(int(re.findall(rb"content-length: (\d+)", reply)[0]))
        return reply.startswith(b"HTTP/1.1 200")

    def close(self) -> None:
        self._writer.close()


async def one_at_a_time(port: int, bodies: Iterator[bytes], load: Load, stop: asyncio.Task) -> None:
    with contextlib.closing(await Client.of(port)) as client:
        while not stop.done():
            started = time.perf_counter()
            is_scored = await client.post("/score", next(bodies))
            load.waits.append(time.perf_counter() - started)
            load.essays += is_scored
            load.errors += not is_scored


async def upload(port: int, form: bytes, all_texts: bytes, load: Load) -> None:
    with contextlib.closing(await Client.of(port)) as client:
        is_read = await client.post("/read", form, "multipart/form-data; boundary=BOUNDARY")
        is_scored = await client.post("/score", all_texts)
    load.errors += (not is_read) + (not is_scored)


async def clients(port: int, bodies: Iterator[bytes], load: Load, *large: bytes) -> None:
    """For one turn or, given a large upload, for as long as that takes."""
    started = time.perf_counter()
    beside = upload(port, large[0], large[1], load) if large else asyncio.sleep(TURN_SECONDS)
    stop = asyncio.create_task(beside)
    await asyncio.gather(stop, *(one_at_a_time(port, bodies, load, stop) for _ in range(CLIENTS)))
    load.seconds += time.perf_counter() - started


def batches(scorer: skipflow_tf.Scorer, texts: Iterator[str], load: Load) -> None:
    started = time.perf_counter()
    while time.perf_counter() < started + TURN_SECONDS:
        load.essays += len(scorer.score(list(itertools.islice(texts, ESSAYS_A_CALL))))
    load.seconds += time.perf_counter() - started


def large_upload(texts: Sequence[str]) -> tuple[bytes, bytes]:
    """A workbook as a form, and its essays as one request to score."""
    essays = list(itertools.islice(itertools.cycle(texts), UPLOADED_ESSAYS))
    with tempfile.TemporaryDirectory() as scratch:
        with table_writer(path := Path(scratch, "class.xlsx"), ["id", "essay"]) as writer:
            for row in enumerate(essays):
                writer.write(row)
        head = b'Content-Disposition: form-data; name="files"; filename="class.xlsx"'
        form = b"--BOUNDARY\r\n%b\r\n\r\n%b\r\n--BOUNDARY--\r\n" % (head, path.read_bytes())
    return form, json.dumps({"texts": essays}).encode()


@contextlib.contextmanager
def running_server(model_dir: str) -> Iterator[tuple[psutil.Process, int]]:
    command = [sys.executable, "-m", "skipflow_tf.serve", f"--model_dir={model_dir}", "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = ""
            for said in process.stderr or ():
                if port := re.search(r"http://127\.0\.0\.1:(\d+)", said):
                    yield psutil.Process(process.pid), int(port[1])
                    return
            raise SkipFlowError(f"The server did not start: {said.strip()}")
        finally:
            process.terminate()


def measure(model_dir: str, texts: Sequence[str], minutes: float) -> dict[str, pd.DataFrame]:
    scorer, large = load_one(Path(model_dir)), large_upload(texts)
    essays = itertools.cycle(texts)
    bodies = itertools.cycle([json.dumps({"texts": [text]}).encode() for text in texts])
    batch, alone, beside = Load(), Load(), Load()
    memory: list[tuple[float, float]] = []
    scorer.score(texts[:ESSAYS_A_CALL])
    with running_server(model_dir) as (server, port):
        started = time.perf_counter()
        while not memory or time.perf_counter() < started + 60 * minutes:
            batches(scorer, essays, batch)
            asyncio.run(clients(port, bodies, alone))
            asyncio.run(clients(port, bodies, beside, *large))
            memory.append(((time.perf_counter() - started) / 60, server.memory_info().rss / 2**20))

    def row(name: str, load: Load) -> list:
        rate = load.essays / load.seconds
        waits = 1000 * np.percentile(load.waits or [np.nan], [50, 99, 100])
        return [name, load.essays, rate, rate * batch.seconds / batch.essays, *waits, load.errors]

    rows = [
        row(f"Batches of {ESSAYS_A_CALL}, no server", batch),
        row(f"{CLIENTS} clients, one essay each", alone),
        row(f"The same, beside uploads of {UPLOADED_ESSAYS:,}", beside),
    ]
    header = ["Load", "Essays", "Essays a second", "Against batches"]
    header += ["Median wait, ms", "99th percentile", "Longest", "Errors"]
    samples = np.array(memory)[np.unique(np.linspace(0, len(memory) - 1, 6).round().astype(int))]
    return {
        "benchmark_server": pd.DataFrame(rows, columns=header),
        "benchmark_server_memory": pd.DataFrame(samples, columns=["Minute", "Server's MB"]),
    }


def main() -> None:
    (dataset,) = load_asap_or_sample(FLAGS, [1])
    for name, table in measure(FLAGS.model_dir, list(dataset.essays.texts), FLAGS.minutes).items():
        show(name, table, [dataset], FLAGS.results)


if __name__ == "__main__":
    launch(main, FLAGS, __doc__)
