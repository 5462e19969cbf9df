// A distribution as columns over a logarithmic axis, with its quantiles marked.

import {svg} from "./dom.js";
import {count, measure, quantileName} from "./format.js";

const height = 220, top = 22, base = height - 24, margin = 28, columns = 96, tickRoom = 72;

const finite = figure => Math.max(-Number.MAX_VALUE, Math.min(Number(figure), Number.MAX_VALUE));

// axisOf places values from 0 to 1. Zero and negative values get a stretch around zero that is linear.
function axisOf(bins) {
  const edges = bins.flatMap(bin => [finite(bin.lower), finite(bin.upper)]);
  const least = edges[0], most = edges.at(-1);
  const unit = Math.log(edges.reduce((small, v) => (v === 0 ? small : Math.min(small, Math.abs(v))), Math.max(-least, most) || 1));
  const stretch = v => {
    const steps = Math.log(Math.abs(v)) - unit;
    if (least > 0) return v > 0 ? steps : -Infinity;
    return Math.sign(v) * (steps > 0 ? 1 + steps : Math.exp(steps));
  };
  const pad = Math.max(0, 1 - (stretch(most) - stretch(least))) / 2, from = stretch(least) - pad, to = stretch(most) + pad;
  return {
    place: v => Math.max(0, Math.min((stretch(finite(v)) - from) / (to - from), 1)),
    value: at => {
      const steps = from + at * (to - from), size = Math.abs(steps);
      if (least > 0) return Math.exp(unit + steps);
      return Math.sign(steps) * (size > 1 ? Math.exp(unit + size - 1) : size * Math.exp(unit));
    },
  };
}

// pour shares each bin among the columns that it covers.
function pour(bins, axis) {
  const counts = new Array(columns).fill(0);
  for (const bin of bins) {
    const from = axis.place(bin.lower) * columns, to = axis.place(bin.upper) * columns;
    if (to === from) counts[Math.min(Math.floor(from), columns - 1)] += bin.count;
    else for (let i = Math.floor(from); i < to; i++) counts[i] += bin.count * (Math.min(to, i + 1) - Math.max(from, i)) / (to - from);
  }
  return counts;
}

// ticksOf returns round values, the roundest first, that leave each other room.
function ticksOf(axis, width) {
  const ticks = [];
  const offer = v => {
    const at = axis.place(v);
    if (at > 0 && at < 1 && ticks.every(tick => Math.abs(axis.place(tick) - at) > tickRoom / width)) ticks.push(v);
  };
  offer(0);
  for (const leading of [1, 5, 2, 3, 7]) {
    for (let power = -307; power <= 307; power++) [1, -1].forEach(sign => offer(sign * Number(`${leading}e${power}`)));
  }
  return ticks;
}

export function plot(d, width = 800) {
  const axis = axisOf(d.bins), counts = pour(d.bins, axis), tallest = Math.max(...counts);
  const step = (width - 2 * margin) / columns, x = v => margin + axis.place(v) * columns * step;

  const column = (n, i) => {
    const tall = Math.max(1.5, (base - top - 6) * n / tallest);
    return n > 0 && svg("rect", {x: margin + i * step, y: base - tall, width: step * 0.85, height: tall}, svg("title", {},
      `${measure(axis.value(i / columns), d.unit)} to ${measure(axis.value((i + 1) / columns), d.unit)}: about ${count(Math.round(n), "observation")}`));
  };
  const marked = d.quantiles.filter(q => q.q > 0 && q.q < 1);
  let labelled = -Infinity;
  const mark = q => {
    const at = x(q.value), room = at - labelled > 34;
    if (room) labelled = at;
    return svg("g", {class: "mark"},
      svg("line", {x1: at, x2: at, y1: top, y2: base}),
      room && svg("text", {x: at, y: top - 7}, quantileName(q.q)));
  };
  return svg("svg", {viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `The distribution of ${d.name}, on a logarithmic axis`},
    svg("g", {class: "bounds"}, marked.map(q => svg("rect", {x: x(q.lower), y: top, width: x(q.upper) - x(q.lower), height: base - top}))),
    counts.map(column),
    marked.map(mark),
    svg("line", {x1: margin, x2: width - margin, y1: base, y2: base}),
    ticksOf(axis, width).map(v => [svg("line", {x1: x(v), x2: x(v), y1: base, y2: base + 5}), svg("text", {x: x(v), y: height - 5}, measure(v, d.unit))]));
}
