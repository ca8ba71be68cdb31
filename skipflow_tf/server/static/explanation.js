// Draws what /annotate and /explain give.

import { capitalized, counted, make, rowHeading } from "./dom.js";

function figure(value, digits, signed = false) {
  const signDisplay = signed ? "exceptZero" : "negative";
  return value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay })
    .replace("-", "−");
}

export function explanationOf(explained, labels) {
  return [
    explained.parts.length ? parts(explained, labels) : "",
    make(
      "details",
      { open: !explained.parts.length },
      make("summary", {}, explained.bands.length ? "Beside the typical essay at each score" : "Counts"),
      measures(explained),
      make("p", { className: "note" }, explained.note),
    ),
  ];
}

// The first part is the average essay's score, and the others move away from it.
// On a scale of labels, a point is one grade.
function parts({ parts, raw_score }, labels) {
  const level = (
    score,
  ) => (labels.length
    ? `about ${labels[Math.min(Math.max(Math.round(score), 0), labels.length - 1)]}`
    : figure(score, 2));
  const move = (points) => figure(points, 2, true) + (labels.length ? " grades" : "");
  const reach = Math.max(...parts.slice(1).map((part) => Math.abs(part.points)), Math.abs(raw_score) / 20) || 1;
  const rows = parts.map(({ name, meaning, points }, index) => {
    const bar = make("i", {
      className: points > 0 ? "up" : "down",
      style: { width: `${(50 * Math.abs(points)) / reach}%` },
    });
    return make(
      "tr",
      {},
      rowHeading(capitalized(name), " ", make("small", {}, meaning)),
      make("td", {}, index > 0 ? move(points) : level(points)),
      make("td", { className: "reach" }, index > 0 && bar),
    );
  });
  const total = make(
    "tr",
    { className: "total" },
    rowHeading(labels.length ? "Together" : "Score before rounding"),
    make("td", {}, level(raw_score)),
    make("td"),
  );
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

const span = (className, text, properties) => make("span", { className, ...properties }, text);

export function annotated({ essay, left_out: reasons }) {
  const spans = essay.map(({ text, left_out, misspelt, correction, advisory }) => {
    if (left_out) return span("left-out", text, { title: reasons[left_out] });
    return span(
      `${misspelt ? "misspelt" : ""} ${advisory ? "flagged" : ""}`,
      text,
      correction && { title: correction },
    );
  });
  const misspelt = essay.filter((piece) => piece.misspelt).length;
  const notes = [
    Object.keys(reasons).length > 0 && [span("left-out", "Grey"), `: ${Object.values(reasons).join(" ")} `],
    misspelt > 0 && [`The scorer counted ${counted(misspelt, "word")} as `, span("misspelt", "misspelt"), ". "],
    essay.some((piece) => piece.advisory) && ["The note above is about the ", span("flagged", "boxed"), " words. "],
  ];
  return [make("p", { className: "text", dir: "auto" }, spans), make("p", { className: "note" }, notes)];
}

// For the student, who sees nothing of the advisories.
export function corrected({ essay }) {
  const pieces = essay.map((
    { text, correction },
  ) => (correction ? [span("misspelt", text), make("ins", {}, ` [${correction}]`)] : text));
  const note = essay.some(({ correction }) => correction) &&
    "A computer suggested the spellings in brackets, so check them.";
  return [make("p", { className: "text", dir: "auto" }, pieces), make("p", { className: "note" }, note)];
}
