// Asks the run how it stands a few times a second, and shows the answer. Names go in as text only.

import { colour, drawChart, drawField, short } from "./draw.js";
import { aimAt, isInForce, wireFaultForms } from "./faults.js";

const POLL_MS = 200;
const MAX_LISTED_NODES = 500;
const MAX_LISTED_LINKS = 28;
const AWAY = { CutOff: "cut off", Crashed: "crashed", Wiped: "crashed" };

const byId = (id) => document.getElementById(id);
const percent = (share) => `${Math.round(100 * share)}%`;
let health;
let toMetres;

async function ask(request) {
  const response = await fetch("steer", { method: "POST", body: JSON.stringify(request) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function steer(...requests) {
  try {
    for (const request of requests) await ask(request);
    setText(byId("problem"), "");
  } catch (error) {
    setText(byId("problem"), error.message);
  }
}

// Leaving equal text alone keeps selections, and keeps screen readers quiet.
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// Updates rows in place, so that a button in one keeps the keyboard's focus.
function fill(body, rows) {
  while (body.rows.length > rows.length) body.deleteRow(-1);
  rows.forEach((cells, index) => {
    const row = body.rows[index] ?? body.insertRow();
    cells.forEach((text, column) => setText(row.cells[column] ?? row.insertCell(), text));
  });
}

function offer(list, values) {
  if (list.dataset.values === JSON.stringify(values)) return false;
  list.dataset.values = JSON.stringify(values);
  list.replaceChildren(...values.map((value) => new Option(value, value)));
  return true;
}

function showControls({ view, state, is_paused, pace, games }) {
  setText(byId("state"), state);
  setText(byId("pause"), is_paused ? "Resume" : "Pause");
  setText(byId("clock"), `episode ${view.episode} (${view.phase.toLowerCase()}), round ${view.round}`);
  byId("game").max = games - 1;
  const [speed, wanted] = [byId("speed"), String(pace ?? "")];
  if (![...speed.options].some((option) => option.value === wanted)) speed.add(new Option(`${wanted} rounds/s`, wanted));
  if (document.activeElement !== speed) speed.value = wanted;
}

function showAgents({ agents, view }) {
  const link = ({ is_connected, round_trip_ms: ms }) => (!is_connected ? "NOT CONNECTED" : ms === null ? "in process" : `${ms.toFixed(2)} ms`);
  const rows = agents.map((agent, index) => {
    const { action, status, utility, charge } = view.agents[index];
    return [agent.role.name, agent.learner ?? "–", link(agent), AWAY[status] ?? action ?? "–", short(utility), charge === null ? "–" : percent(charge)];
  });
  fill(byId("agents"), rows);
  [...byId("agents").rows].forEach((row, index) => row.style.setProperty("--colour", colour(index)));
  const names = agents.map((agent) => agent.role.name);
  if ([byId("one"), byId("other")].map((list) => offer(list, names)).includes(true)) byId("other").selectedIndex = 1;
}

function showLinks({ agents, view }) {
  const delays = new Map(view.verdicts.map(([from, to, delay]) => [`${from} ${to}`, delay]));
  const state = (from, to) => {
    const delay = delays.get(`${from} ${to}`);
    if (!agents[from].is_connected || !agents[to].is_connected || agents[to].unreachable.includes(from)) return "DOWN";
    if (delay === null || view.agents[from].status in AWAY) return "lost";
    if (delay !== undefined) return `${delay} rounds late`;
    return agents[to].listens ? "clear" : "clear, unused";
  };
  const name = (agent) => agents[agent].role.name;
  const pairs = agents.flatMap((_, one) => agents.map((_, other) => [one, other]).slice(one + 1));
  const isTroubled = ([one, other]) => [state(one, other), state(other, one)].some((text) => !text.startsWith("clear"));
  const shown = pairs.length > MAX_LISTED_LINKS ? pairs.filter(isTroubled).slice(0, MAX_LISTED_LINKS) : pairs;
  const rows = shown.map(([one, other]) => [[one, other], [other, one]].map(([from, to]) => `${name(from)} → ${name(to)}: ${state(from, to)}`));
  fill(byId("links"), rows.length ? rows : [["All links are clear.", ""]]);
}

function showFaults({ faults, faults_toml, step, view }) {
  const state = (spec, number) => (view.active_faults.includes(number) ? "active" : isInForce(spec, step) ? "waiting" : "over");
  fill(byId("faults"), faults.map(([spec, text], index) => [`${index + 1}`, text, state(spec, index + 1)]));
  [...byId("faults").rows].forEach((row, index) => {
    if (row.cells.length === 3) {
      const button = Object.assign(document.createElement("button"), { textContent: "Heal", ariaLabel: `Heal fault ${index + 1}` });
      button.addEventListener("click", () => steer({ heal: index + 1 }));
      row.insertCell().append(button);
    }
    row.querySelector("button").disabled = !isInForce(faults[index][0], step);
  });
  setText(byId("toml"), faults.length ? faults_toml : "");
}

function showWorld({ faults, view: { picture, timeline, active_faults } }) {
  for (const id of ["field-section", "battery-section", "radio-section"]) byId(id).hidden = !picture;
  drawChart(byId("utility"), timeline.spans, "utility", [0], short);
  if (!picture) return;
  const jams = active_faults.map((number) => faults[number - 1][0]).filter((spec) => spec.kind === "jam");
  toMetres = drawField(byId("field"), picture, jams);
  drawChart(byId("battery"), timeline.spans, "charge", [0, 1], percent);
  // Sinks come last.
  offer(byId("nodes"), picture.nodes.slice(-MAX_LISTED_NODES).map((node) => node.id));
}

async function poll() {
  try {
    const game = Math.min(Math.max(0, Math.floor(byId("game").valueAsNumber) || 0), (health?.games ?? 1) - 1);
    health = await ask({ look: game });
  } catch {
    return setText(byId("state"), "the run has ended; its results are in the terminal");
  }
  for (const show of [showControls, showAgents, showLinks, showFaults, showWorld]) show(health);
  setTimeout(poll, POLL_MS);
}

byId("pause").addEventListener("click", () => steer({ pause: !health.is_paused }));
byId("step").addEventListener("click", () => steer("step"));
byId("speed").addEventListener("change", ({ target }) => steer({ pace: target.value ? Number(target.value) : null }));
byId("field").addEventListener("click", (event) => aimAt(toMetres(event), health.view.picture.nodes));
wireFaultForms(steer, () => health);
poll();
