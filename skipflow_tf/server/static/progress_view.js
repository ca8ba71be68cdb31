// Step 1: how far the marking has come, and what to expect of the predictions.

import { $, button, counted, fill, link, listed, make, quiet, table } from "./dom.js";

export function drawProgress(marking, go) {
  const { essays, view } = marking;
  const marked = marking.those(({ is_marked }) => is_marked).length;
  const latest = marking.at(view.latest).map((essay) => {
    const marks = Object.values(marking.about(essay).marks).map(({ final }) => final || "–");
    return [link(essay, go), make("b", {}, marks.join(", "))];
  });
  const cautions = essays.flatMap((essay) =>
    Object.values(marking.about(essay).marks).filter(({ caution }) => caution)
      .map(({ caution }) => make("p", { className: "caution" }, link(essay, go), ": ", caution))
  );
  const isEarned = !view.refusal && view.acceptable.length > 0;
  fill(
    $("#progress"),
    make("h2", {}, `${marked.toLocaleString("en")} of ${counted(essays.length, "essay")} marked`),
    make("progress", { max: essays.length, value: marked, "aria-hidden": true }),
    (view.obstacle || view.expected.length > 0) &&
      make("h3", {}, view.obstacle ? "No predictions to accept" : "What to expect of the rest"),
    outlook(marking),
    isEarned &&
      quiet("You can mark on, or ", button("review the class", () => go("class"), "link"), " and accept them."),
    cautions.slice(0, 5),
    secondLook(marking, go),
    latest.length > 0 && table(["Your latest marks", ""], latest),
  );
}

export function outlook(marking) {
  const { obstacle, expected, refusal } = marking.view;
  if (obstacle) return [make("p", {}, obstacle), marking.view.marks.length >= 10 && encoder(marking)];
  const advice = marking.learns
    ? "Mark more, or read each essay before you accept its prediction."
    : "Read each essay before you accept its prediction.";
  return [
    expected.map((sentence) => make("p", { className: "verdict" }, sentence)),
    expected.length > 0 && refusal && make("p", { className: "caution" }, refusal, " ", advice),
    expected.length > 0 && encoder(marking),
  ];
}

function encoder(marking) {
  const { state } = marking.encoder ?? {};
  if (state === "reading") {
    return quiet("A language model is reading the essays, which takes a few minutes. You can go on marking.");
  }
  if (state === "used") return quiet("A language model has read the essays too.");
  if (!state || !marking.view.refusal) return null;
  const offer = button("Let a language model read the essays", () => marking.act({ do: "use_encoder" }));
  return [
    make("p", {}, offer),
    quiet(
      marking.encoderFailure && `That failed. ${marking.encoderFailure} `,
      `It helps most with learners’ English. The server downloads ${marking.scorer.encoder} from Hugging Face, once, which is about 300 MB. No essay is sent there.`,
    ),
  ];
}

export function secondLook(marking, go) {
  const links = marking.at(marking.view.second_look).map((essay) => link(essay, go));
  return links.length > 0 &&
    make(
      "p",
      { className: "look" },
      "These marks stand out from your others, and are worth a second look: ",
      listed(links),
      ".",
    );
}
