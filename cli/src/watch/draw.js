// The canvases: the field, and the charts over time.

// Okabe and Ito's colours, which people with any common colour blindness can tell apart.
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"];
const INK = "#1b1f23";
const MARGIN = 18;

export const colour = (agent) => COLOURS[agent % COLOURS.length];
export const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

function clear(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  return { pen, width, height };
}

function extremes(values) {
  return values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);
}

function stroke(pen, style, width, points) {
  pen.strokeStyle = style;
  pen.lineWidth = width;
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
  pen.stroke();
}

function cross(pen, [x, y], size) {
  stroke(pen, INK, 2, [[x - size, y - size], [x + size, y + size]]);
  stroke(pen, INK, 2, [[x - size, y + size], [x + size, y - size]]);
}

// Domains differ in shape too: a circle, then polygons of four, three, five … sides.
function outline(pen, [x, y], size, sides, turn = Math.PI / sides) {
  pen.beginPath();
  if (!sides) pen.arc(x, y, size, 0, 2 * Math.PI);
  for (let corner = 0; corner < sides; corner++) {
    const angle = turn + (2 * Math.PI * corner) / sides;
    pen.lineTo(x + 1.25 * size * Math.sin(angle), y + 1.25 * size * Math.cos(angle));
  }
  pen.closePath();
}

function drawNode(pen, node, at, size) {
  const isSink = node.agent === null;
  const sides = isSink ? 4 : [0, 4, 3, 5][node.agent % 4];
  const [radius, turn] = isSink ? [8, 0] : [size, undefined];
  pen.strokeStyle = node.is_up ? (isSink ? INK : colour(node.agent)) : "#9aa3ab";
  pen.lineWidth = Math.min(1.5, size / 3);
  pen.fillStyle = "#fff";
  outline(pen, at, radius, sides, turn);
  pen.fill();
  pen.stroke();
  if (!node.is_up) return stroke(pen, INK, 1.5, [[at[0] - radius, at[1] + radius], [at[0] + radius, at[1] - radius]]);
  pen.fillStyle = pen.strokeStyle;
  outline(pen, at, radius * Math.sqrt(node.charge), sides, turn);
  pen.fill();
}

// Returns what turns a click on the canvas into metres.
export function drawField(canvas, { nodes, hops }, jams) {
  const { pen, width, height } = clear(canvas);
  const [[left, right], [bottom, top]] = ["x", "y"].map((axis) => extremes(nodes.map((node) => node[axis])));
  const scale = Math.min((width - 2 * MARGIN) / (right - left || 1), (height - 2 * MARGIN) / (top - bottom || 1));
  const centre = [(left + right) / 2, (bottom + top) / 2];
  const place = ({ x, y }) => [width / 2 + (x - centre[0]) * scale, height / 2 - (y - centre[1]) * scale];
  const size = Math.max(1.5, Math.min(8, Math.sqrt((width * height) / nodes.length) / 6));

  pen.fillStyle = "rgb(0 0 0 / 12%)";
  for (const { at: [x, y], radius } of jams) {
    outline(pen, place({ x, y }), radius * scale, 0);
    pen.fill();
  }
  const [, busiest] = extremes(hops.map((hop) => hop.packets));
  pen.globalAlpha = 0.6;
  for (const { agent, from, to, packets } of hops) {
    stroke(pen, colour(agent), 0.4 + 4 * Math.sqrt(packets / busiest), [place(nodes[from]), place(nodes[to])]);
  }
  pen.globalAlpha = 1;
  for (const node of nodes) drawNode(pen, node, place(node), size);
  for (const hop of hops.filter(({ dropped }) => dropped >= 0.5)) {
    const [from, to] = [place(nodes[hop.from]), place(nodes[hop.to])];
    cross(pen, [0, 1].map((axis) => 0.3 * from[axis] + 0.7 * to[axis]), Math.max(2, size / 2));
  }
  return ({ offsetX, offsetY }) => [centre[0] + (offsetX - width / 2) / scale, centre[1] - (offsetY - height / 2) / scale];
}

// A line for each agent of `measure` at the end of each span. The y axis takes in all of `spanned`.
export function drawChart(canvas, spans, measure, spanned, label) {
  const { pen, width, height } = clear(canvas);
  if (!spans.length) return;
  const end = (span) => span.first_round + span.rounds;
  const [first, last] = [spans[0].first_round, end(spans.at(-1))];
  const [low, high] = extremes([...spanned, ...spans.flatMap((span) => span.agents.map((agent) => agent[measure]))]);
  const x = (round) => 46 + ((round - first) / (last - first)) * (width - 54);
  const y = (value) => height - 22 - ((value - low) / (high - low || 1)) * (height - 32);

  for (const span of spans.filter((each) => each.faulty_rounds > 0)) {
    pen.fillStyle = "#e2e2e2";
    pen.fillRect(x(span.first_round), 10, x(end(span)) - x(span.first_round) + 0.5, height - 32);
  }
  pen.fillStyle = INK;
  pen.textAlign = "right";
  for (const value of [low, (low + high) / 2, high]) {
    stroke(pen, "#d0d7de", 1, [[x(first), y(value)], [x(last), y(value)]]);
    pen.fillText(label(value), 42, y(value) + 4);
  }
  pen.fillText(last, x(last), height - 6);
  pen.textAlign = "left";
  pen.fillText(first, x(first), height - 6);
  spans[0].agents.forEach((_, agent) => {
    pen.setLineDash(agent % 2 ? [6, 3] : []);
    stroke(pen, colour(agent), 2, spans.map((span) => [x(end(span)), y(span.agents[agent][measure])]));
  });
}
