// The forms that add and heal faults. They go through the same code as a scenario's [[fault]].

const byId = (id) => document.getElementById(id);

export function isInForce(spec, step) {
  const isPast = spec.clock === "run" && spec.every === null && spec.until !== null && spec.until <= step;
  return spec.healed === null && !isPast;
}

// `steer` sends requests in order, and `latest` gives the run's health as last seen.
export function wireFaultForms(steer, latest) {
  const number = (id) => byId(id).valueAsNumber;
  const pair = () => [byId("one").value, byId("other").value];
  // A fault that names no agents is on every link, so on this one too.
  const isOnPair = (spec) => pair().every((name) => spec.between?.includes(name) ?? true);
  const heals = (kinds) =>
    latest().faults.flatMap(([spec], index) =>
      kinds.includes(spec.kind) && isInForce(spec, latest().step) && isOnPair(spec) ? [{ heal: index + 1 }] : [],
    );
  const onSubmit = (id, requests) =>
    byId(id).addEventListener("submit", (event) => {
      event.preventDefault();
      steer(...requests());
    });

  byId("cut").addEventListener("click", () => steer({ add: { kind: "peer-cut", between: pair() } }));
  byId("heal").addEventListener("click", () => steer(...heals(["peer-cut", "peer-loss", "peer-delay"])));
  onSubmit("link-form", () => {
    const loss = { add: { kind: "peer-loss", between: pair(), rate: number("loss") / 100 } };
    return [...heals(["peer-loss"]), ...(number("loss") > 0 ? [loss] : [])];
  });
  onSubmit("down-form", () => [{ add: { kind: "sensor-down", sensor: byId("node").value } }]);
  onSubmit("jam-form", () => [{ add: { kind: "jam", at: [number("jam-x"), number("jam-y")], radius: number("jam-radius") } }]);
}

// Fills the forms in for a point of the field.
export function aimAt([x, y], nodes) {
  const distance = (node) => Math.hypot(node.x - x, node.y - y);
  byId("node").value = nodes.reduce((nearest, node) => (distance(node) < distance(nearest) ? node : nearest)).id;
  byId("jam-x").value = x.toFixed(1);
  byId("jam-y").value = y.toFixed(1);
}
