"""Times Sinkward beside its peers, and prints Markdown tables. docs/speed.md has the last results.

Usage: python3 bench/run.py [--peers FOLDER] [--repeats N] [WORD ...]
Each WORD picks the rows whose name holds it.
"""

import argparse
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from latency import rate_with_delay
from peers import Peers, output
from product import ROOT, load_trace, measure, play, scenario, watched_rate

ONE = "--in-process"
EXEC = '{ kind = "exec", command = ["python3", "mine.py"] }'
BATCHED = "n=2 batch=1024 down=16 up=1 rcvbuf=4194304"
LEARNERS = [
    '{ kind = "fixed", action = "AF" }', "random", "tit-for-tat", "grim", "lewis", "nash-q",
    "pareto-q", "pact", "q-learning", "wolf-phc", "exp3", "m-qubed", "markov-search", "liar", EXEC,
]  # fmt: skip
Figure = Callable[[], float]


@dataclass
class Row:
    name: str
    ours: Figure
    beside: str = ""
    theirs: Figure | None = None


def rate(learners: list[str], keys: str, *flags: str, sensors: int | None = 90) -> Figure:
    return lambda: play(scenario(learners, sensors, keys), *flags).rate


def field(sensors: int) -> str:
    """One round on a field at the density of 180 sensors on 40 by 20 m."""
    side = (sensors * 800 / 180) ** 0.5
    return scenario(
        ["random"] * 2,
        sensors // 2,
        f"max_rounds = 1\nbattery.capacity = 1e6\nfield.size = [{side}, {side}]",
    )


def solver() -> float:
    return float(
        output("cargo", "bench", "-q", "-p", "sinkward-agent", "--bench", "lemke_howson").split()[0]
    )


def against_peers(peers: Peers | None) -> Iterator[Row]:
    def bare(options: str) -> tuple[str, Figure | None]:
        return f"bare QUIC `{options}`", partial(peers.bare_quic, options) if peers else None

    def script(label: str, name: str) -> tuple[str, Figure | None]:
        return label, cache(partial(peers.script, name)) if peers else None

    zmq, ns3 = script("ZeroMQ", "peer_zmq.py"), ("ns-3", peers.ns3 if peers else None)
    lewis, pareto, nash = ["lewis"] * 2, ["pareto-q"] * 2, ["nash-q"] * 2
    many, trained = "games = 1024\nepisodes = ", "games = 50\nepisodes = 61"
    # Episodes of one length keep all 1,024 games in every message.
    even = "max_rounds = 40\n" + many
    yield Row("1 game, LEWIS, QUIC", rate(lewis, "episodes = 150"), *bare("n=2"))
    yield Row("1 game, LEWIS, QUIC", rate(lewis, "episodes = 150"), *zmq)
    yield Row("1 game, ParetoQ, QUIC", rate(pareto, "episodes = 61"), *bare("n=2 peer=overlap"))
    for agents in (8, 32):
        keys = f"battery.capacity = 1e6\nmax_rounds = {40_000 // agents}"
        crowd = rate(["random"] * agents, keys, sensors=192 // agents)
        yield Row(f"1 game, {agents} random agents, QUIC", crowd, *bare(f"n={agents}"))
    yield Row("1,024 games, LEWIS, QUIC", rate(lewis, many + "20"), *bare(BATCHED))
    yield Row("1,024 games, LEWIS, QUIC", rate(lewis, many + "20"), *zmq)
    overlap = bare(BATCHED + " peer=overlap")
    yield Row("1,024 games, ParetoQ, QUIC", rate(pareto, many + "11"), *overlap)
    yield Row("1,024 games, ParetoQ, QUIC, 40-round episodes", rate(pareto, even + "41"), *overlap)
    yield Row("1,024 games, Python and LEWIS, QUIC", rate([EXEC, "lewis"], many + "3"), *zmq)
    yield Row("1 game, ParetoQ, in process", rate(pareto, "episodes = 2001", ONE), *ns3)
    yield Row("50 games, ParetoQ, in process", rate(pareto, trained, ONE), *ns3)
    yield Row("1,024 games, ParetoQ, in process", rate(pareto, many + "11", ONE), *ns3)
    yield Row("1 game, LEWIS, in process", rate(lewis, "episodes = 5001", ONE))
    yield Row("1,024 games, LEWIS, in process", rate(lewis, many + "20", ONE))
    spiel = script("OpenSpiel", "peer_openspiel.py")
    yield Row("50 games, NashQ, in process", rate(nash, trained, ONE), *spiel)
    moving = rate(lewis, "episodes = 10\n[movement]", ONE)
    yield Row("1 game, LEWIS, all sensors moving, in process", moving, *ns3)
    yield Row(
        "Lemke-Howson, 4×4, checked", solver, *script("QuantEcon", "peer_quantecon_kernel.py")
    )
    if peers:
        rps = partial(peers.environment, "rps")
        yield Row("PettingZoo steps", peers.environment, "rock-paper-scissors", rps)


def conditions() -> Iterator[Row]:
    pareto, trained = ["pareto-q"] * 2, "games = 50\nepisodes = 61"
    lossy = "episodes = 61\nfault = [{ kind = 'peer-loss', rate = 0.3 }]"
    yield Row(
        "with: 30% peer loss, QUIC", rate(pareto, lossy), "none", rate(pareto, "episodes = 61")
    )
    for learner in ("lewis", "pareto-q"):
        texts = [
            scenario([learner] * 2, 30, f"games = {games}\nmax_rounds = 80") for games in (1024, 1)
        ]
        many, one = (partial(rate_with_delay, text) for text in texts)
        yield Row(f"with: 20 ms round trips, {learner}, 1,024 games", many, "1 game", one)
    text = scenario(pareto, 90, trained.replace("61", "301"))
    watching, not_watching = (partial(watched_rate, text, is_open) for is_open in (True, False))
    yield Row("with: an open watch page", watching, "closed", not_watching)


def learners_and_games() -> Iterator[Row]:
    games = {
        "power-control": "game.kind = 'power-control'",
        "wban": "game.kind = 'wban'",
        "matrix": "game = { kind = 'matrix', payoffs = [[[3, 0], [5, 1]], [[3, 5], [0, 1]]] }",
    }
    cases: list[tuple[str, str, str, int | None]] = [
        (name, "forwarding", "episodes = 6", 30) for name in LEARNERS
    ]
    cases += [("lewis", game, f"max_rounds = 2000\n{keys}", None) for game, keys in games.items()]
    cases += [("two-phase", "wban", f"max_rounds = 2000\n{games['wban']}", None)]
    cases += [("pareto-q", label, f"episodes = 6\n{keys}", 30) for label, keys in {
        "Markov batteries": "battery.model = 'markov'",
        "30% peer loss": "fault = [{ kind = 'peer-loss', rate = 0.3 }]",
        "5% radio loss": "radio = { loss = 0.05, retries = 3 }",
        "harvesting": "battery.harvest = 0.02",
    }.items()]  # fmt: skip
    for learner, game, keys, sensors in cases:
        name = learner.split('"')[1] if learner.startswith("{") else learner
        for how, flags in (("in process", [ONE]), ("QUIC", [])):
            yield Row(
                f"each: {name}, {game}, 200 games, {how}",
                rate([learner] * 2, f"games = 200\n{keys}", *flags, sensors=sensors),
            )


def costs() -> Iterator[Row]:
    def extra(larger: str, smaller: str, of: str) -> float:
        return float(getattr(play(larger, ONE), of) - getattr(play(smaller, ONE), of))

    def study(games: int, threads: int, of: str) -> Figure:
        text = scenario(["pareto-q"] * 2, 30, f"games = {games}\nepisodes = 6")
        return lambda: float(getattr(play(text, "--threads", str(threads), command="sweep"), of))

    def checkpoint_share() -> float:
        summary = play(scenario(["pareto-q"] * 2, 90, "games = 1024\nepisodes = 61"), ONE).summary
        return 100 * summary["checkpoint_seconds"] / summary["play_seconds"]

    trained = [
        scenario(["pareto-q"] * 2, 90, f"games = {games}\nepisodes = 61") for games in (400, 100)
    ]
    tiny = scenario(["lewis"] * 2, 3, "max_rounds = 10\nradio.range = inf")
    yield Row(
        "cost: ms for a tiny `run`",
        lambda: 1e3 * play(tiny).seconds,
        "ms for `python3 -c pass`",
        lambda: 1e3 * measure(sys.executable, "-c", "pass").seconds,
    )
    yield Row(
        "cost: ms more for 100,000 sensors",
        lambda: 1e3 * extra(field(100_000), field(100), "seconds"),
        "the same for 10,000",
        lambda: 1e3 * extra(field(10_000), field(100), "seconds"),
    )
    yield Row("cost: MB for 100,000 sensors", lambda: play(field(100_000), ONE).peak_bytes / 1e6)
    yield Row(
        "cost: kB a game, trained ParetoQ",
        lambda: extra(trained[0], trained[1], "peak_bytes") / 300e3,
    )

    def long_run(episodes: int) -> Figure:
        text = scenario(["pareto-q"] * 2, 30, f"episodes = {episodes}")
        return lambda: play(text, ONE).peak_bytes / 1e6

    yield Row("cost: MB for 10,000 episodes", long_run(10_000), "1,000", long_run(1000))
    long, short = (cache(partial(load_trace, rows)) for rows in (10_000_000, 1_000_000))
    yield Row(
        "cost: s for a trace of 10 M rows", lambda: long().seconds, "1 M", lambda: short().seconds
    )
    yield Row("cost: MB for a trace of 10 M rows", lambda: long().peak_bytes / 1e6)
    yield Row("cost: % of play spent on checkpoints", checkpoint_share)
    yield Row(
        "cost: ms for a sweep on 1 thread",
        lambda: 1e3 * study(2000, 1, "seconds")(),
        "the same on 2",
        lambda: 1e3 * study(2000, 2, "seconds")(),
    )
    yield Row(
        "cost: MB for a sweep of 10,000 fields",
        lambda: study(10_000, 2, "peak_bytes")() / 1e6,
        "the same for 1,000",
        lambda: study(1000, 2, "peak_bytes")() / 1e6,
    )


def figure(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.{0 if value >= 100 else 2}f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--peers",
        type=Path,
        help="the peers' timing programs; without them, only Sinkward is timed",
    )
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("words", nargs="*")
    arguments = parser.parse_args()
    subprocess.run(["cargo", "build", "-q", "--release"], cwd=ROOT, check=True)
    peers = Peers(arguments.peers.resolve(), ROOT / "target/peers") if arguments.peers else None

    print("| Work | Sinkward | Beside | Theirs | Ratio |\n|---|--:|---|--:|--:|")
    for row in (*against_peers(peers), *conditions(), *learners_and_games(), *costs()):
        if arguments.words and not any(word in row.name for word in arguments.words):
            continue
        ours, theirs = [], []
        # In turns, so that both meet the same moods of the machine.
        for _ in range(arguments.repeats):
            ours.append(row.ours())
            if row.theirs:
                theirs.append(row.theirs())
        own = statistics.median(ours)
        other = statistics.median(theirs) if theirs else None
        beside = f"{row.beside} | {figure(other)} | {figure(own / other)}" if other else "| |"
        print(f"| {row.name} | {figure(own)} | {beside} |", flush=True)


if __name__ == "__main__":
    main()
