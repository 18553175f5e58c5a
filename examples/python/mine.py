"""An epsilon-greedy learner. Sinkward writes a JSON line, and this answers with one."""

import json
import sys

values: dict[int, list[float]] = {}  # by game: an estimate of each action's reward

for line in sys.stdin:
    told = json.loads(line)
    answer: dict[str, object] = {}
    if told["type"] == "start":
        setting, explore = told["setting"], told["params"].get("explore", 0.1)
        count = len(setting["roles"][setting["me"]]["actions"])
        values = {game: [0.0] * count for game in told["game"]}
    elif told["type"] == "round":
        for game, _seed in told["forget"]:
            values[game] = [0.0] * count
        actions = []
        columns = ("game", "played", "reward", "training", "draw")
        for game, played, reward, training, draw in zip(*(told[key] for key in columns)):
            row = values[game]
            if reward is not None:  # None before the first round, and when cut off
                row[played] += 0.1 * (reward - row[played])
            explores = training and draw < explore  # draw is a seeded number from 0 to 1
            actions.append(int(draw / explore * count) if explores else row.index(max(row)))
        answer = {"action": actions}
    elif told["type"] == "save":
        answer = {"state": [values[game] for game in told["game"]]}
    elif told["type"] == "restore":
        values = dict(zip(told["game"], told["state"]))
    print(json.dumps(answer), flush=True)
