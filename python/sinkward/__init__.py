"""Sinkward's games as a PettingZoo environment. The coordinator itself plays every round."""

from collections.abc import Iterable
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete
from gymnasium.utils import EzPickle
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from ._native import Native

if TYPE_CHECKING:
    from ._native import _Seen

__all__ = ["SinkwardEnv", "parallel_env"]

Observations = dict[str, NDArray[np.int64]]
Infos = dict[str, dict[str, Any]]


class SinkwardEnv(ParallelEnv[str, NDArray[np.int64], Any], EzPickle):
    """One game of a scenario at a time, with an episode for each lifetime.

    `agents` names those that you play; the others keep the scenario's learners. `overrides` are
    `KEY=VALUE`, as for `sinkward run --set`.

    An observation holds an action and a battery level for the agent itself, then for each peer.
    Each is one more than its value, and 0 if it did not reach the agent in this round.
    """

    metadata = {"name": "sinkward_v0", "render_modes": []}  # noqa: RUF012
    render_mode = None

    def __init__(
        self,
        scenario: str | PathLike[str] | None = None,
        agents: Iterable[str] | None = None,
        overrides: Iterable[str] = (),
    ) -> None:
        if isinstance(agents, str) or isinstance(overrides, str):
            raise TypeError("give `agents` and `overrides` as lists of strings")
        arguments = scenario, None if agents is None else list(agents), list(overrides)
        EzPickle.__init__(self, *arguments)
        self._native = Native(*arguments)
        descriptions = self._native.agents()
        self.possible_agents = [name for name, _, _ in descriptions]
        self.agents = []
        self.action_names = {name: actions for name, actions, _ in descriptions}
        self.action_spaces = {name: Discrete(len(actions)) for name, actions, _ in descriptions}
        self.observation_spaces = {name: MultiDiscrete(sizes) for name, _, sizes in descriptions}

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, Infos]:
        """Begins the game's next episode, or after its last a new game. A seed starts afresh."""
        observations, _, infos = self._unpack(self._native.reset(seed))
        self.agents = self.possible_agents.copy()
        return observations, infos

    def step(
        self, actions: dict[str, Any]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        names = self.agents
        seen, terminated, truncated = self._native.step([actions[name] for name in names])
        if terminated or truncated:
            self.agents = []
        observations, rewards, infos = self._unpack(seen)
        return (
            observations,
            rewards,
            dict.fromkeys(names, terminated),
            dict.fromkeys(names, truncated),
            infos,
        )

    def _unpack(self, seen: "list[_Seen]") -> tuple[Observations, dict[str, float], Infos]:
        observations, rewards, infos = {}, {}, {}
        for name, (observation, reward, delivered, late) in zip(
            self.possible_agents, seen, strict=True
        ):
            observations[name] = np.array(observation, np.int64)
            rewards[name] = reward or 0.0
            infos[name] = {"has_reward": reward is not None, "delivered": delivered, "late": late}
        return observations, rewards, infos


parallel_env = SinkwardEnv
