"""How often the 95% intervals of a sweep cover the truth, in real games.

Each study is played with 300 seeds, and the truth is taken from all their games together.
"""

import csv
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

SEEDS = 300
MEASURES = ["cooperative", "rounds", "utility", "delivery_ratio", "surplus_captured"]
SETTINGS = {
    "the default field": "agent = [{}, {}]",
    "70 sensors a domain": "agent = [{ sensors = 70 }, { sensors = 70 }]",
    "little to gain": "radio.range = 22\nagent = [{}, {}]",
}
AXES = f"""
[[axis]]
key = "seed"
values = {list(range(SEEDS))}
[[axis]]
name = "line_up"
case = [{{ learners = ["random"] }}, {{ learners = ["lewis"] }}]
"""

Key = tuple[str, str, str]


def rows(path: Path) -> list[dict[str, str]]:
    with path.open() as file:
        return list(csv.DictReader(file))


def truths(games: list[dict[str, str]]) -> dict[tuple[str, str], float]:
    """By line-up and measure, for agent a."""
    found = {}
    for line_up in ("random", "lewis"):
        own = [row for row in games if (row["line_up"], row["agent"]) == (line_up, "a")]
        for measure in MEASURES[:-1]:
            found[line_up, measure] = sum(float(row[measure]) for row in own) / len(own)
        possible = [float(row["possible_surplus"]) for row in own]
        captured = sum(min(float(row["surplus"]), most) for row, most in zip(own, possible))
        found[line_up, MEASURES[-1]] = captured / sum(possible)
    return found


def report(name: str, out: Path) -> None:
    truth = truths(rows(out / "games.csv"))
    covers: dict[Key, list[bool]] = defaultdict(list)
    for file in ("summary", "differences"):
        for row in rows(out / f"{file}.csv"):
            measure, line_up = row["measure"], row["line_up"]
            if measure in MEASURES and row["agent"] in ("", "a") and row.get("axis") != "seed":
                value = truth[line_up, measure]
                value -= truth["random", measure] if file == "differences" else 0
                given = covers[file, line_up, measure]
                given += [float(row["low"]) <= value <= float(row["high"])] if row["low"] else []
    for key, given in covers.items():
        missed = given.count(False) / SEEDS
        print(f"{name}, {', '.join(key)}: given {len(given) / SEEDS:.0%}, missed {missed:.1%}")


def main(sinkward: str) -> None:
    for games in (20, 50, 100):
        for name, keys in SETTINGS.items():
            with tempfile.TemporaryDirectory() as folder:
                study, out = Path(folder, "study.toml"), Path(folder, "out")
                study.write_text(f"games = {games}\nbattery.capacity = 20\n{keys}\n{AXES}")
                command = [sinkward, "sweep", str(study), "--out", str(out)]
                subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
                report(f"{games} games, {name}", out)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "target/release/sinkward")
