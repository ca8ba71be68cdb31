// Draws one trait's entry of what /explain gives.

import { capitalized, make, rowHeading } from "./dom.js";

function figure(value, digits, signed = false) {
  const signDisplay = signed ? "exceptZero" : "negative";
  return value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay }).replace("-", "−");
}

export function explanationOf(explained, { labels }) {
  return [
    explained.parts.length ? parts(explained, labels) : "",
    make(
      "details",
      { open: !explained.parts.length },
      make("summary", {}, explained.bands.length ? "Beside the typical essay at each score" : "Counts"),
      measures(explained),
      make("p", { className: "note" }, explained.note),
    ),
    make("h3", {}, "Sentence by sentence"),
    make(
      "p",
      { className: "note" },
      ["Without a ", make("span", { className: "up" }, "blue"), " sentence the score would fall, and without an "],
      [make("span", { className: "down" }, "orange"), " one it would rise. This is not a judgement of the ideas."],
    ),
    shaded(explained.passages),
  ];
}

// The first part is the average essay's score, and the others move away from it.
// On a scale of labels, a point is one grade.
function parts({ parts, raw_score }, labels) {
  const level = (score) => (labels.length ? `about ${labels[Math.min(Math.max(Math.round(score), 0), labels.length - 1)]}` : figure(score, 2));
  const move = (points) => figure(points, 2, true) + (labels.length ? " grades" : "");
  const reach = Math.max(...parts.slice(1).map((part) => Math.abs(part.points)), Math.abs(raw_score) / 20) || 1;
  const rows = parts.map(({ name, meaning, points }, index) => {
    const bar = make("i", { className: points > 0 ? "up" : "down", style: { width: `${(50 * Math.abs(points)) / reach}%` } });
    return make(
      "tr",
      {},
      rowHeading(capitalized(name), " ", make("small", {}, meaning)),
      make("td", {}, index > 0 ? move(points) : level(points)),
      make("td", { className: "reach" }, index > 0 && bar),
    );
  });
  const total = make("tr", { className: "total" }, rowHeading(labels.length ? "Together" : "Score before rounding"), make("td", {}, level(raw_score)), make("td"));
  return make("table", {}, rows, total);
}

function measures({ measures, bands, own_band }) {
  const marked = (band) => ({ className: band === own_band ? "own" : "" });
  const headings = bands.map((band, index) => make("th", marked(index), band.label));
  const rows = measures.map(({ name, part, value, typical }) => {
    const shown = (number) => figure(number, part === "length" ? 0 : 1);
    const cells = typical.map((number, band) => make("td", marked(band), shown(number)));
    return make("tr", {}, rowHeading(name), make("td", {}, make("b", {}, shown(value))), cells);
  });
  const head = make("thead", {}, make("tr", {}, make("td"), make("th", {}, "This essay"), headings));
  return make("div", { className: "wide", tabIndex: 0 }, make("table", {}, head, rows));
}

function shaded(passages) {
  const strongest = Math.max(...passages.map((passage) => Math.abs(passage.effect))) || 1;
  const spans = passages.map(({ text, effect }) => {
    const background = `rgb(var(${effect > 0 ? "--up" : "--down"}) / ${(0.35 * Math.abs(effect)) / strongest})`;
    return make("span", { title: figure(effect, 3, true), style: { background } }, text);
  });
  return make("p", { className: "text", dir: "auto" }, spans);
}
