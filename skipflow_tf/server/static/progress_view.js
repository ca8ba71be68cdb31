// Step 1: how far the marking has come, and how close the predictions are.

import { $, button, capitalized, counted, fill, make, quiet, table } from "./dom.js";
import { written } from "./scale.js";

const FINEST_SCALE = 13; // On more points than these, an exact prediction is mostly luck.

export function drawProgress(marking, go) {
  const { essays } = marking;
  const marked = essays.filter(marking.isMarked).length;
  const obstacles = marking.traits.map(marking.obstacle);
  const isSameForAll = obstacles[0] && new Set(obstacles).size === 1;
  const whenToStop = quiet(
    marking.learns ? "Each prediction was made before the scorer saw your mark. " : "This scorer is already trained, so your marks do not change it. ",
    "When it comes as close as a colleague would, ",
    button("review the class", () => go("class"), "link"),
    ".",
  );
  fill(
    $("#progress"),
    make("h2", {}, `${marked.toLocaleString("en")} of ${counted(essays.length, "essay")} marked`),
    make("progress", { max: essays.length, value: marked, "aria-hidden": true }),
    isSameForAll && [make("h3", {}, "No predictions yet"), make("p", {}, obstacles[0])],
    !isSameForAll && [marking.traits.map((trait) => closeness(marking, trait, go)), whenToStop],
  );
}

function closeness(marking, trait, go) {
  const [learnt, latest] = [marking.learnt(trait), marking.latest(trait)];
  const link = (essay) => button(essay.name, () => go("class", essay), "link");
  const heading = make("h3", {}, trait ? capitalized(trait) : "How close are the predictions?");
  const leftOut = (learnt?.left_out ?? []).filter(({ row }) => marking.given(marking.essays[row], trait) !== 0);
  const doubts = leftOut.map(({ row, message }) => make("p", { className: "caution" }, link(marking.essays[row]), ": ", message));
  if (marking.obstacle(trait)) return [heading, make("p", {}, marking.obstacle(trait)), doubts];
  if (!latest.length) return [heading, make("p", {}, "As you mark, each of your marks is compared here with its prediction."), doubts];

  const rows = latest.map(({ essay, mark, predicted, steps }) => [
    link(essay),
    make("b", {}, written(mark)),
    make("span", { className: `gap ${steps < 0.5 ? "same" : steps < 1.5 ? "near" : "far"}` }, written(predicted)),
  ]);
  return [
    heading,
    make("p", { className: "verdict" }, verdict(latest, marking.scale(latest[0].essay, trait))),
    doubts,
    marking.traits.length === 1 && table(["Latest", "You", "Predicted"], rows),
  ];
}

function verdict(latest, scale) {
  const of = latest.length > 1 ? `Of your latest ${latest.length} marks` : "Of your 1 mark so far";
  if (scale.points.length > FINEST_SCALE) {
    const gaps = latest.map(({ steps, step }) => steps * step);
    const mean = gaps.reduce((sum, gap) => sum + gap) / gaps.length;
    return [`${of}, the predictions missed by `, make("b", {}, `${mean.toFixed(1)} on average`), `, and by ${written(Math.max(...gaps))} at most.`];
  }
  const [exact, near] = [0.5, 1.5].map((reach) => latest.filter(({ steps }) => steps < reach).length);
  const were = (count) => `${count} ${count === 1 ? "was" : "were"}`;
  const parts = [near > exact && `${were(near - exact)} one step away`, near < latest.length && `${were(latest.length - near)} further off`].filter(Boolean);
  const rest = parts.map((part, place) => (place === parts.length - 1 ? ` and ${part}` : `, ${part}`));
  return [`${of}, `, make("b", {}, `${were(exact)} predicted exactly`), rest, "."];
}
