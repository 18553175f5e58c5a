import json
import subprocess

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

SCENARIO = """
games = 2
max_rounds = 2000
battery.capacity = 1000
agent = [
    { name = 'a', sensors = 10, learner = 'pact' },
    { name = '<b>b', sensors = 10, learner = 'pact' },
]
"""


class Page:
    """The watch page, used by keyboard alone."""

    def __init__(self, browser, run):
        self.browser, self.run = browser, run
        browser.get(run.stderr.readline().split()[-1])
        self.wait_for("state", "playing")

    def text(self, id):
        return self.browser.find_element(By.ID, id).get_property("textContent")

    def wait_for(self, id, text):
        WebDriverWait(self.browser, 60, 0.05).until(
            lambda _: text in self.text(id), f"{text!r} in {id}"
        )

    def press(self, id, *keys):
        for _ in range(60):
            if self.browser.switch_to.active_element.get_dom_attribute("id") == id:
                return ActionChains(self.browser).send_keys(*keys or [Keys.ENTER]).perform()
            ActionChains(self.browser).send_keys(Keys.TAB).perform()
        pytest.fail(f"Tab does not reach {id}")


@pytest.fixture
def watch(browser, tmp_path):
    (tmp_path / "scenario.toml").write_text(SCENARIO)
    runs = []

    def watch(*flags):
        command = ["sinkward", "run", "scenario.toml", "--out", "run", "--watch", *flags]
        runs.append(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True))
        return Page(browser, runs[-1])

    yield watch
    for run in runs:
        run.kill()
        run.communicate()


def test_links_broken_by_hand_show_and_replay(watch, browser, look, sinkward, tmp_path):
    page = watch()
    page.wait_for("links", "a → <b>b: clear")
    page.press("cut")
    page.wait_for("links", "a → <b>b: lost")
    page.press("heal")
    page.wait_for("links", "a → <b>b: clear")
    page.press("set-loss")
    page.wait_for("faults", "rate=0.3")
    page.press("node", "a:3", Keys.ENTER)
    page.wait_for("faults", "sensor-down")
    page.press("jam-x", "30", Keys.TAB, "10", Keys.ENTER)
    page.wait_for("faults", "jam")

    page.press("pause")
    page.wait_for("state", "paused")
    look("watch-20")
    round = int(page.text("clock").split()[-1])
    page.press("step")
    page.wait_for("clock", f"round {round + 1}")
    page.press("game", Keys.ARROW_UP)
    assert browser.get_log("browser") == []
    faults = page.text("toml")
    page.press("speed", Keys.END)
    page.press("pause")
    assert page.run.wait(60) == 0
    page.wait_for("state", "ended")

    (tmp_path / "again.toml").write_text(SCENARIO + faults)
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    assert summary["results"]["agents"][0]["mishaps"]["messages_lost"] > 0
    assert summary["digest"] in sinkward("replay", "run")
    assert summary["digest"] in sinkward("run", "again.toml", "--in-process")
    assert summary["digest"] not in sinkward("run", "scenario.toml", "--in-process")


def test_two_thousand_sensors_are_drawn(watch, browser, look):
    page = watch(
        "--set=agent.*.sensors=1000", "--set=field.size=[130, 70]", "--set=agent.*.sink=[65, 35]"
    )
    page.wait_for("clock", "round 2")
    colours = """const canvas = document.getElementById("field");
        const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        return new Set(new Uint32Array(pixels.data.buffer)).size;"""
    assert browser.execute_script(colours) > 500
    look("watch-2000")
    assert browser.get_log("browser") == []
