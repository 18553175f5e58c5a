"""Every file in ../shared, as `sinkward` reads it, against independent readers."""

import csv
import gzip
import itertools
import json
import math
import subprocess
import tomllib
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pandas as pd
import pytest
from geographiclib.geodesic import Geodesic
from pvlib import iotools

SHARED = Path(__file__).resolve().parents[3] / "shared"
LAYOUTS, TRACES, CASES = SHARED / "data/layouts", SHARED / "data/traces", SHARED / "cases"
pytestmark = pytest.mark.skipif(not CASES.exists(), reason="needs ../shared")


def sinkward(command, *settings, scenario=CASES / "plain.toml", flags=(), code=0):
    sets = [f"--set={setting}" for setting in settings]
    words = ["sinkward", command, scenario, *sets, *flags]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert done.returncode == code, done.stderr
    return done.stderr if code else done.stdout


def inspect(*settings, **scenario):
    return json.loads(sinkward("inspect", *settings, flags=["--json"], **scenario))["files"][0]


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def played(out, *settings, **scenario):
    """The scenario as it was played, with its layout written out."""
    sinkward("run", *settings, flags=["--in-process", "--out", out], **scenario)
    return tomllib.loads((out / "scenario.toml").read_text())


def layout(out, path, *settings):
    scenario = played(out, f"field.layout={path}", "max_rounds=2", *settings)
    return {mote["id"]: mote for mote in scenario["field"]["layout"]}, scenario


def places(motes):
    return {name: [mote["x"], mote["y"], mote.get("z", 0)] for name, mote in motes.items()}


def test_tables_in_metres(tmp_path):
    for site in ("grenoble", "strasbourg"):
        path = LAYOUTS / f"iotlab_{site}.csv"
        expected = {row["mac"]: [float(row[axis]) for axis in "xyz"] for row in rows(path)}
        assert places(layout(tmp_path / site, path)[0]) == expected
    path = LAYOUTS / "intel_mote_locs.txt"
    lines = [line.split() for line in path.read_text().splitlines() if line[:1].isdigit()]
    expected = {name: [float(x), float(y), 0] for name, x, y in lines}
    assert places(layout(tmp_path / "intel", path)[0]) == expected


def test_iot_labs_list(tmp_path):
    path = LAYOUTS / "iotlab_strasbourg.json"
    expected = {
        node["network_address"].split(".")[0]: [float(node[axis]) for axis in "xyz"]
        for node in json.loads(path.read_text())["items"]
        if node["x"].strip()
    }
    assert places(layout(tmp_path, path)[0]) == expected


def test_cooja_gives_its_range_unless_the_scenario_has_one(tmp_path):
    path = LAYOUTS / "cooja_rpl.csc"
    expected = {
        mote.findtext(".//id"): [float(mote.findtext(f".//{axis}")) for axis in "xyz"]
        for mote in ElementTree.parse(path).findall("simulation/mote")
    }
    motes, scenario = layout(tmp_path / "own", path)
    assert (places(motes), scenario["radio"]["range"]) == (expected, 50)
    assert layout(tmp_path / "set", path, "radio.range=6")[1]["radio"]["range"] == 6


@pytest.mark.parametrize("name", ["ttn_gateways.csv", "ttn_gateways.geojson"])
def test_projected_distances_are_geodesic(tmp_path, name):
    gateways = rows(LAYOUTS / "ttn_gateways.csv")
    first = gateways[0]
    sink = f"agent.a.sink={{ lat = {first['lat']}, lon = {first['lng']} }}"
    motes, scenario = layout(tmp_path, LAYOUTS / name, sink)
    found = places(motes)
    assert len(found) == len(gateways)
    assert scenario["agent"][0]["sink"] == found[first["device_id"]][:2]
    for one, other in itertools.combinations(gateways, 2):
        degrees = [float(row[key]) for row in (one, other) for key in ("lat", "lng")]
        distance = math.dist(found[one["device_id"]], found[other["device_id"]])
        assert distance == pytest.approx(Geodesic.WGS84.Inverse(*degrees)["s12"], 1e-5, 1e-3)


PVLIB = {
    "tmy3_723170.csv": (lambda path: iotools.read_tmy3(path)[0]["ghi"], 3600),
    "nsrdb_psm3.csv": (lambda path: iotools.read_nsrdb_psm4(path)[0]["ghi"], 1800),
    "pvgis_tmy.csv": (lambda path: iotools.read_pvgis_tmy(path)[0]["ghi"], 3600),
    "surfrad_slv16001.dat": (lambda path: iotools.read_surfrad(path)[0]["ghi"], 60),
    "midc_20181014.txt": (lambda path: iotools.read_midc(path)["Global PSP [W/m^2]"], 60),
}


@pytest.mark.parametrize("name", PVLIB)
def test_irradiance_sums_are_pvlibs(name):
    read, step = PVLIB[name]
    watts = read(TRACES / name).clip(lower=0)
    facts = inspect(f"battery.harvest={{ file = '{TRACES / name}', panel_cm2 = 1 }}")
    assert facts["time_span_s"] == step * len(watts)
    assert facts["mean_irradiance_w_m2"] == pytest.approx(watts.mean(), 1e-9)


@pytest.mark.parametrize("name", ["k7_sample.k7", "grenoble.k7.gz"])
def test_k7_surveys_have_the_mean_that_pandas_gives(name):
    with (gzip.open if name.endswith("gz") else open)(TRACES / name) as file:
        table = pd.read_csv(file, skiprows=1, parse_dates=["datetime"])
    table["at"] = (table["datetime"] - table["datetime"].min()).dt.total_seconds()
    channels = sorted(table["channel"].dropna().unique())
    table["channel"] = [channels if math.isnan(each) else each for each in table["channel"]]
    table = table.explode("channel").sort_values("at", kind="stable")
    facts = inspect(f"radio.links={TRACES / name}", scenario=CASES / "k7.toml")
    span, series = facts["time_span_s"], table.groupby(["src", "dst", "channel"])["at"]
    # The first measurement also holds before its time.
    start = table["at"].where(series.cumcount() > 0, 0)
    held = (series.shift(-1).fillna(span) - start) * table["pdr"]
    links = len(table.groupby(["src", "dst"]))
    assert facts["links"] == links
    assert facts["mean_delivery_ratio"] == pytest.approx(held.sum() / span / links / len(channels))


@pytest.mark.parametrize(
    "settings", [[], ["radio.links=float-channels.k7", "radio.channel=11"]], ids=["all", "one"]
)
def test_an_outage_on_every_channel(tmp_path, settings):
    played(tmp_path, *settings, scenario=CASES / "k7.toml")
    results = rows(tmp_path / "results.csv")
    assert {(row["agent"], row["delivery_ratio"]) for row in results} == {
        ("a", "0.5"),
        ("b", "1.0"),
    }


def test_the_small_cases(tmp_path):
    facts = inspect("radio.links=empty-ids.k7", scenario=CASES / "k7.toml")
    assert facts["mean_delivery_ratio"] == pytest.approx(0.85)
    motes, _ = layout(tmp_path, "battery-percent.csv", "battery.capacity=50")
    assert [mote["battery"] for mote in motes.values()] == pytest.approx([40, 45, 50, 37.5])
    assert "look like degrees" in sinkward("inspect", "field.layout=degrees-as-xy.csv", code=2)
    facts = inspect("battery.harvest={ file = 'compact-dates.csv', panel_cm2 = 1 }")
    assert (facts["time_span_s"], facts["mean_irradiance_w_m2"]) == (3 * 86_400, 50)
    assert "$\\alpha$" in sinkward("solve", scenario=CASES / "backslash.nfg")
    assert "takes 0.438" in sinkward("run", "battery.capacity=0.001", code=2)


@pytest.mark.parametrize(
    ("name", "extent"),
    [
        ("three-d.ns", [[1, 3], [1, 3], [0, 1]]),
        ("jump.ns", [[1, 3], [1, 2], [0, 0]]),
        ("positions.dat", [[0, 3], [0, 3], [0, 0]]),
    ],
)
def test_movement_plays(tmp_path, name, extent):
    assert inspect(f"movement.file={name}")["extent_m"] == extent
    played(tmp_path, f"movement.file={name}", "max_rounds=9")


def summary(out, scenario, *settings):
    sinkward("sweep", *settings, scenario=CASES / scenario, flags=["--out", out])
    return pd.read_csv(out / "summary.csv").groupby("measure")


def test_two_aa_cells_without_idle_listening(tmp_path):
    quiet = summary(tmp_path, "aa-cells.toml", "radio.duty_cycle=0", "radio.sleep_power=0")
    assert quiet.get_group("rounds")["mean"].iloc[0] == pytest.approx(1_985_000, 1e-3)
    assert quiet.get_group("surplus_captured")["mean"].iloc[0] == pytest.approx(0.97, abs=0.005)


def test_little_to_gain(tmp_path):
    captured = summary(tmp_path / "seeds", "little-to-gain.toml").get_group("surplus_captured")
    assert len(captured) == 12 and captured["note"].str.startswith("no ").all()
    direct = summary(tmp_path / "direct", "plain.toml", "games=30", "radio.range=inf")
    assert direct.get_group("possible_surplus")["mean"].iloc[0] >= 0
