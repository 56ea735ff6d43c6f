// Charts of lines, points and bars, as report/parts.py describes them.

import { extent } from "data";
import { svg } from "dom";
import { GREY, RULE, figure, legend, linePath, markPath, responsive, text, textWidth } from "figure";

const HEIGHT = 250;
const TOP = 10;
const BOTTOM = HEIGHT - 44;

/** A range that holds the values, with about `count` round ticks. */
function axisOf(values, count) {
  let [low, high] = values.length ? extent(values) : [0, 1];
  if (low === high) [low, high] = [low - 1, high + 1];
  const rough = (high - low) / count;
  const unit = 10 ** Math.floor(Math.log10(rough));
  let step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= 0.75 * rough);
  if (values.every(Number.isInteger) && high > 1) step = Math.max(step, 1);
  const [first, last] = [Math.ceil(low / step - 1e-9), Math.floor(high / step + 1e-9)];
  const ticks = Array.from({ length: last - first + 1 }, (_, at) => (first + at) * step);
  const margin = 0.03 * (high - low);
  const scale = (from, to) => (value) => from + ((to - from) * (value - low + margin)) / (high - low + 2 * margin);
  return { ticks, scale };
}

const tickText = (value) => (value || 0).toLocaleString("en", { maximumSignificantDigits: 6 });
const tickWidth = (axis) => Math.max(...axis.ticks.map((tick) => textWidth(tickText(tick))));
const heights = (series) => series.flatMap(({ y, mark }) => (mark === "bars" ? [0, ...y] : y)).filter((y) => y !== null);

function marks(series, x, y) {
  const { mark, colour, sizes, notes } = series;
  const note = (at) => notes[at] && svg("title", {}, notes[at]);
  const places = series.x.map((value, at) => [x(value), y(series.y[at])]);
  if (mark === "bars") {
    return places.map(([centre, top], at) => {
      const [width, height] = [Math.max(1, x(sizes[at]) - x(0)), Math.max(1, y(0) - top)];
      return svg("rect", { x: centre - width / 2, y: y(0) - height, width, height, fill: colour }, note(at));
    });
  }
  const known = places.filter((_, at) => series.y[at] !== null);
  const look = mark === "dotted" ? { "stroke-width": 1.5, "stroke-dasharray": "2 3" } : { "stroke-width": 2 };
  const dot = (place, at) => svg("path", { d: markPath(...place, (sizes[at] ?? 6) / 2), fill: colour }, note(at));
  return [
    known.length && svg("path", { d: linePath(known), fill: "none", stroke: colour, "stroke-linejoin": "round", ...look }),
    mark === "points" && known.map(dot),
  ];
}

function draw(chart, width) {
  const onRight = chart.series.filter((series) => series.right_axis);
  const yAxis = axisOf(heights(chart.series.filter((series) => !series.right_axis)), 5);
  const rightAxis = axisOf(heights(onRight), 5);
  const xAxis = axisOf(chart.series.flatMap((series) => series.x), width / 90);
  const [left, right] = [30 + tickWidth(yAxis), width - (onRight.length ? 30 + tickWidth(rightAxis) : 12)];
  const [x, y, yRight] = [xAxis.scale(left + 4, right - 4), yAxis.scale(BOTTOM, TOP), rightAxis.scale(BOTTOM, TOP)];
  const centred = { "text-anchor": "middle" };
  const upright = (at, title) => text(0, 0, title, { ...centred, transform: `translate(${at} ${(TOP + BOTTOM) / 2}) rotate(-90)` });
  return svg(
    "svg",
    { width, height: HEIGHT, role: "img", "aria-label": chart.title },
    yAxis.ticks.map((tick) => [
      svg("path", { d: `M${left} ${y(tick)}H${right}`, stroke: RULE }),
      text(left - 6, y(tick), tickText(tick), { "text-anchor": "end" }),
    ]),
    svg("path", { d: `M${left} ${BOTTOM}H${right}${xAxis.ticks.map((tick) => `M${x(tick)} ${BOTTOM}v4`).join("")}`, stroke: GREY }),
    xAxis.ticks.map((tick) => text(x(tick), BOTTOM + 14, tickText(tick), centred)),
    text((left + right) / 2, HEIGHT - 10, chart.x_title, centred),
    upright(8, chart.y_title),
    onRight.length && [
      rightAxis.ticks.map((tick) => text(right + 6, yRight(tick), tickText(tick))),
      upright(width - 9, chart.right_title),
    ],
    chart.series.map((series) => marks(series, x, series.right_axis ? yRight : y)),
  );
}

export function chartFigure(chart) {
  const entries = chart.series.map(({ name, colour, mark }) => ({ name, colour, shape: mark }));
  const body = responsive((width) => [entries.length > 1 && legend(entries, width), draw(chart, width)]);
  body.style.minHeight = `${HEIGHT + (entries.length > 1 ? 24 : 0)}px`;
  return figure(chart.title, body, chart.caption);
}
