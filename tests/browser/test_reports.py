from xml.etree import ElementTree

import pandas as pd
from selenium.webdriver.common.by import By

MARKUP = '<img src=x onerror=alert(1)>&"'
FORMULA = "=1+1"
SCENARIO = f"""
games = 6
episodes = 4
agent = [
    {{ name = '{MARKUP}', learner = 'pareto-q' }},
    {{ name = '{FORMULA}', learner = 'pareto-q' }},
]
fault = [{{ kind = 'peer-loss', rate = 0.5, from = 50, until = 100 }}]
"""
AXES = f"""
[[axis]]
name = 'loss'
label = 'Loss </text><script>alert(1)</script>'
key = 'fault.0.rate'
values = [0, 0.5]

[[axis]]
name = 'line_up'
case = [
    {{ label = '{MARKUP}', learners = ['lewis'] }},
    {{ label = '{FORMULA}', learners = ['pact', 'nash-q'] }},
]
"""


def check_report(browser, folder):
    browser.get((folder / "report.html").as_uri())
    images = browser.find_elements(By.TAG_NAME, "img")
    charts = list((folder / "charts").glob("*.svg"))
    assert len(images) == len(charts) >= 4
    assert all(image.get_property("naturalWidth") > 0 for image in images)
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.get_log("browser") == []
    assert MARKUP in browser.find_element(By.TAG_NAME, "body").text
    nodes = [node for chart in charts for node in ElementTree.parse(chart).iter()]
    assert any(MARKUP in (node.text or "") for node in nodes)
    assert not any(node.tag.endswith(("script", "img")) for node in nodes)


def test_a_runs_report(browser, look, sinkward, tmp_path):
    (tmp_path / "run.toml").write_text(SCENARIO)
    sinkward("run", "run.toml", "--out", "run")
    check_report(browser, tmp_path / "run")
    look("run")
    assert set(pd.read_csv(tmp_path / "run/results.csv").agent) == {MARKUP, "'" + FORMULA}


def test_a_sweeps_report_and_tables(browser, look, sinkward, tmp_path):
    (tmp_path / "study.toml").write_text(SCENARIO + AXES)
    sinkward("sweep", "study.toml", "--out", "sweep")
    check_report(browser, tmp_path / "sweep")
    look("sweep")

    games, summary = (pd.read_csv(tmp_path / f"sweep/{name}.csv") for name in ("games", "summary"))
    assert set(games.line_up) == {MARKUP, "'" + FORMULA}
    keys = ["loss", "line_up", "agent"]
    means = games.groupby(keys).utility.mean()
    stated = summary[summary.measure == "utility"].set_index(keys).loc[means.index]
    assert ((stated["mean"] - means).abs() <= 1e-9 * means.abs()).all()
    has_interval = (stated.low < stated["mean"]) & (stated["mean"] < stated.high)
    assert has_interval.any()
    assert (has_interval != stated.note.str.startswith("no interval", na=False)).all()
