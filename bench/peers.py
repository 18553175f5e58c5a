"""The systems that Sinkward is compared with, built and run from a folder of timing programs."""

import json
import re
import shutil
import subprocess
import sys
from functools import cached_property
from pathlib import Path

from product import ROOT

PACKAGES = {
    "peer_zmq.py": ["pyzmq", "protobuf", "psutil"],
    "peer_quantecon_kernel.py": ["quantecon", "numba", "psutil"],
    "peer_openspiel.py": ["open-spiel", "nashpy", "cvxpy", "matplotlib", "scipy", "psutil"],
    "peer_ns3.cc": ["ns3", "scipy"],
    "environment": ["pygame", str(ROOT / "python")],
}


def output(*command: str | Path, text: str | None = None) -> str:
    return subprocess.run(command, check=True, input=text, stdout=subprocess.PIPE, text=True).stdout


def first_rate(text: str) -> float:
    found = re.search(r"([\d,.]+) \w+/s", text)
    if found is None:
        raise ValueError(f"no rate in {text!r}")
    return float(found[1].replace(",", ""))


class Peers:
    """Each peer is installed into `work` when it is first needed."""

    def __init__(self, source: Path, work: Path) -> None:
        self.source, self.work = source, work
        self.installed: set[str] = set()
        work.mkdir(parents=True, exist_ok=True)

    def python_for(self, program: str) -> Path:
        python = self.work / "venv/bin/python"
        if not python.exists():
            output(sys.executable, "-m", "venv", self.work / "venv")
        if program not in self.installed:
            pins = self.source / "requirements.txt"
            output(python, "-m", "pip", "install", "-q", "-c", pins, *PACKAGES[program])
            self.installed.add(program)
        return python

    def script(self, name: str) -> float:
        """The rate that a script prints, which is already a median of five."""
        return first_rate(output(self.python_for(name), "-B", self.source / name))

    def environment(self, *arguments: str) -> float:
        python = self.python_for("environment")
        return first_rate(output(python, "-W", "ignore", ROOT / "bench/environment.py", *arguments))

    @cached_property
    def floor(self) -> Path:
        copy = self.work / "quic_floor"
        shutil.copytree(
            self.source / "quic_floor", copy, copy_function=shutil.copyfile, dirs_exist_ok=True
        )
        for folder in (copy, copy / "src"):
            folder.chmod(0o755)
        output(
            "cargo",
            "build",
            "-q",
            "--release",
            "--manifest-path",
            copy / "Cargo.toml",
            "--target-dir",
            copy / "target",
        )
        return copy / "target/release/quic_floor"

    def bare_quic(self, options: str) -> float:
        return float(
            json.loads(output(self.floor, f"dir={self.work}", "secs=0.7", *options.split()))[
                "game_steps_s"
            ]
        )

    @cached_property
    def ns3_program(self) -> tuple[Path, str]:
        python, program = self.python_for("peer_ns3.cc"), self.work / "peer_ns3"
        package = next((self.work / "venv").glob("lib/*/site-packages/ns3"))
        libraries = [f"-lns3.44-{name}" for name in ("lr-wpan", "mobility", "network", "core")]
        paths = [f"-I{package}/include", f"-L{package}/lib64", f"-Wl,-rpath,{package}/lib64"]
        if not program.exists():
            output(
                "g++",
                "-O2",
                "-std=c++20",
                self.source / "peer_ns3.cc",
                *paths,
                *libraries,
                "-o",
                program,
            )
        return program, output(python, "-B", self.source / "topology.py")

    def ns3(self) -> float:
        program, topology = self.ns3_program
        printed = output(program, "simple", "500", text=topology)
        hops_a_round = float(printed.split(";")[1].split()[0])
        return first_rate(printed) / hops_a_round
