import csv
import pickle
import subprocess
from pathlib import Path

import pytest
import sinkward
from pettingzoo.test import parallel_api_test, parallel_seed_test

EXAMPLES = Path(__file__).parents[2] / "examples"
AF = 3


@pytest.mark.parametrize("example", [None, "faults", "eight-domains", "outdoors", "wban"])
def test_pettingzoo_accepts_it(example):
    def make():
        return sinkward.parallel_env(example and EXAMPLES / f"{example}.toml")

    parallel_api_test(make(), num_cycles=600)
    parallel_seed_test(make)


def episode(env, seed=None):
    """Plays AF throughout, and returns agent a's observations and rewards."""
    observations, rewards = [env.reset(seed)[0]["a"].tolist()], []
    while env.agents:
        seen, reward, *_ = env.step(dict.fromkeys(env.agents, AF))
        assert env.observation_space("a").contains(seen["a"])
        observations.append(seen["a"].tolist())
        rewards.append(reward["a"])
    return observations, rewards


def test_it_plays_what_the_command_line_plays(tmp_path):
    scenario = EXAMPLES / "two-domains.toml"
    overrides = [
        "games=2",
        "episodes=3",
        "seed=5",
        "agent.a.learner={ kind = 'fixed', action = 'AF' }",
    ]
    flags = [f"--set={each}" for each in overrides]
    subprocess.run(["sinkward", "run", scenario, "--out", tmp_path, *flags], check=True)
    with open(tmp_path / "results.csv") as file:
        expected = [float(row["utility"]) for row in csv.DictReader(file) if row["agent"] == "a"]

    env = sinkward.parallel_env(scenario, agents=["a"], overrides=["episodes=3"])
    utilities = [sum(episode(env, seed)[1]) for seed in [5, None, None, None, None, None]]
    assert utilities[2::3] == pytest.approx(expected, rel=1e-12)


def test_faults_hide_the_peer_and_the_reward():
    faults = "{ kind = 'peer-cut', from = 2, until = 4 },"
    faults += "{ kind = 'agent-cut', agent = 'a', from = 6, until = 7 }"
    env = sinkward.parallel_env(overrides=["max_rounds=9", f"fault=[{faults}]"])
    observations, rewards = episode(env)
    assert observations[:3] == [[0, 10, 0, 10], [AF + 1, 10, AF + 1, 10], [AF + 1, 10, 0, 0]]
    assert [round for round, seen in enumerate(observations) if seen[3] == 0] == [2, 3]
    assert observations[6][:2] == [0, 0]
    assert rewards[5] == 0 < rewards[4]


def test_a_death_terminates_and_the_round_limit_truncates():
    for overrides, expected in [
        (["max_rounds=1"], (False, True)),
        (["battery.capacity=3"], (True, False)),
    ]:
        env = pickle.loads(pickle.dumps(sinkward.parallel_env(overrides=overrides)))
        env.reset()
        while env.agents:
            _, _, terminated, truncated, _ = env.step({"a": AF, "b": AF})
        assert (terminated["a"], truncated["a"]) == expected
        with pytest.raises(RuntimeError, match="call reset"):
            env.step({})


def test_mistakes_name_their_cause():
    with pytest.raises(ValueError, match="range"):
        sinkward.parallel_env(overrides=["radio.ragne=1"])
    with pytest.raises(ValueError, match='"c"'):
        sinkward.parallel_env(agents=["c"])
    env = sinkward.parallel_env()
    env.reset()
    with pytest.raises(ValueError, match="0 to 3"):
        env.step({"a": 0, "b": 4})
    env.step({"a": 0, "b": 3})
