"""A deployment on this machine, with a relay that delays every packet on every link."""

import asyncio
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from product import SINKWARD, rate_of

HOST = "127.0.0.1"
ONE_WAY_SECONDS = 0.010


def bound() -> socket.socket:
    udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
    udp.bind((HOST, 0))
    return udp


def relay(port: int) -> str:
    """Returns an address that leads to `port`."""
    loop, front = asyncio.get_running_loop(), bound()
    backs: dict[Any, socket.socket] = {}

    def answer(caller: Any) -> None:
        loop.call_later(ONE_WAY_SECONDS, front.sendto, backs[caller].recv(1 << 16), caller)

    def call() -> None:
        packet, caller = front.recvfrom(1 << 16)
        if caller not in backs:
            backs[caller] = bound()
            loop.add_reader(backs[caller], answer, caller)
        loop.call_later(ONE_WAY_SECONDS, backs[caller].sendto, packet, (HOST, port))

    loop.add_reader(front, call)
    return f"{HOST}:{front.getsockname()[1]}"


async def deploy(folder: str) -> None:
    ports = [udp.getsockname()[1] for udp in [bound() for _ in range(3)]]
    init = ["deploy", "init", "scenario.toml", "--coordinator", relay(ports[0]), "--out", "site"]
    subprocess.run([SINKWARD, *init], cwd=folder, check=True, capture_output=True)
    # A party that binds only to loopback would send larger packets than a network takes.
    commands = [f"coordinator site/coordinator --out run --listen {ports[0]}"] + [
        f"agent site/agents/{name} --set listen={port} --set advertise={relay(port)}"
        for name, port in zip("ab", ports[1:])
    ]
    quiet = subprocess.DEVNULL
    parties = [
        await asyncio.create_subprocess_exec(
            SINKWARD, *line.split(), cwd=folder, stdout=quiet, stderr=quiet
        )
        for line in commands
    ]
    for party in parties:
        await party.wait()


def rate_with_delay(text: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "scenario.toml").write_text(text)
        asyncio.run(deploy(folder))
        return rate_of(Path(folder, "run"))
