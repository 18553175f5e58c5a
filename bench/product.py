"""Timing Sinkward through its command line, as users reach it."""

import contextlib
import json
import shutil
import subprocess
import tempfile
import time
import urllib.request
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SINKWARD = ROOT / "target/release/sinkward"


def rate_in(summary: dict[str, float]) -> float:
    """Game-rounds a second of play."""
    return summary["game_rounds"] / summary["play_seconds"]


@dataclass
class Measured:
    seconds: float
    peak_bytes: int
    summary: dict[str, float]

    @property
    def rate(self) -> float:
        return rate_in(self.summary)


def rate_of(run: Path) -> float:
    return rate_in(json.loads((run / "summary.json").read_text()))


def measure(*command: str | Path) -> Measured:
    # A child's peak starts from its parent's size, so the parent must be smaller than Python.
    with tempfile.NamedTemporaryFile("r") as peak:
        timed: list[str | Path] = ["time", "--format=%M", f"--output={peak.name}", *command]
        start = time.perf_counter()
        subprocess.run(timed, check=True, stdout=subprocess.DEVNULL)
        return Measured(time.perf_counter() - start, int(peak.read()) * 1024, {})


def scenario(learners: list[str], sensors: int | None = 90, keys: str = "") -> str:
    own = "" if sensors is None else f"sensors = {sensors}\n"
    learners = [name if name.startswith("{") else f'"{name}"' for name in learners]
    return keys + "\n" + "".join(f"[[agent]]\n{own}learner = {learner}\n" for learner in learners)


def play(text: str, *flags: str, command: str = "run") -> Measured:
    with tempfile.TemporaryDirectory() as folder:
        path, out = Path(folder, "scenario.toml"), Path(folder, "out")
        path.write_text(text)
        shutil.copy(ROOT / "examples/python/mine.py", folder)
        measured = measure(SINKWARD, command, path, "--out", out, *flags)
        if command == "run":
            measured.summary = json.loads((out / "summary.json").read_text())
        return measured


def watched_rate(text: str, is_open: bool) -> float:
    """The rate of a watched run at full speed, while something asks what an open page asks."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "scenario.toml").write_text(text)
        command = [str(SINKWARD), "run", "scenario.toml", "--out", "out", "--in-process", "--watch"]
        with subprocess.Popen(
            command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        ) as run:
            assert run.stderr is not None
            steer = run.stderr.readline().decode().split()[-1] + "steer"
            ask = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
            ask(steer, b'{"pace": null}').read()
            # The run's end cuts the last request short.
            with contextlib.suppress(OSError):
                while is_open:
                    ask(steer, b'{"look": 0}').read()
                    time.sleep(0.2)
        return rate_of(Path(folder, "out"))


def load_trace(rows: int) -> Measured:
    """One round on a generated trace of 10,000 links."""
    links = [f",{source},{(source + hop) % 500}," for source in range(500) for hop in range(1, 21)]
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as file:
        file.write("time,src,dst,pdr\n")
        for second in range(rows // len(links)):
            file.writelines(f"{second}{link}0.{second % 89 + 10}\n" for link in links)
        file.flush()
        agents = "agent = [{ sink = '0' }, { sink = '0' }]"
        keys = f"battery.capacity = 1e6\nradio.links = '{file.name}'"
        return play(f"max_rounds = 1\n{keys}\n{agents}", "--in-process")
