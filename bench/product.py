"""Timing Sinkward through its command line, as users reach it."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SINKWARD = ROOT / "target/release/sinkward"


@dataclass
class Measured:
    seconds: float
    peak_bytes: int
    summary: dict[str, float]

    @property
    def rate(self) -> float:
        """Game-rounds a second of play."""
        return self.summary["game_rounds"] / self.summary["play_seconds"]


def measure(*command: str | Path) -> Measured:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Measured(time.perf_counter() - start, usage.ru_maxrss * 1024, {})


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
