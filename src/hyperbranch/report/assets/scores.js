// The held-out scores of all methods, as bars.

import { data } from "data";
import { svg } from "dom";
import { GREY, INK, figure, groupColour, legend, responsive, text, textWidth } from "figure";

const ROW_HEIGHT = 24;
const KINDS = [
  { name: "this model", colour: groupColour(0) },
  { name: "other method", colour: groupColour(5) },
  { name: "simple rival", colour: GREY },
];

export function scoreFigure(measure, title) {
  const methods = data.methods
    .map((method, at) => ({ name: method.name, score: method.scores[measure], kind: KINDS[at ? 1 + method.simple : 0] }))
    .filter(({ score }) => score !== undefined)
    .sort((a, b) => b.score - a.score);
  const left = 10 + Math.max(...methods.map(({ name }) => textWidth(name)));
  const draw = (width) => {
    const bar = ({ name, score, kind }, at) => {
      const [y, length] = [(at + 0.5) * ROW_HEIGHT, ((width - left - 44) * score) / (methods[0].score || 1)];
      return [
        text(left - 8, y, name, { "text-anchor": "end", fill: INK }),
        svg("rect", { x: left, y: y - 8, width: length, height: 16, rx: 2, fill: kind.colour }),
        text(left + length + 6, y, score.toFixed(3)),
      ];
    };
    const used = KINDS.filter((kind) => methods.some((method) => method.kind === kind));
    return [legend(used, width), svg("svg", { width, height: methods.length * ROW_HEIGHT, role: "img", "aria-label": title }, methods.map(bar))];
  };
  return figure(`${title} on held-out data`, responsive(draw));
}
