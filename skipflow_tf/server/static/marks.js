// A class's essays, with the scorer's scores and the teacher's. `trait` is null for a single score.

import { make } from "./dom.js";

const column = (trait, name) => (trait ? `${trait}_${name}` : name);

export function scoreName(scale, score) {
  if (score === null || score === undefined) return "–";
  return scale?.labels[score] ?? String(Number(score.toFixed(2)));
}

export function scoreChooser(scale, chosen, properties) {
  const options = scale.points.map((point) => new Option(scoreName(scale, point), point, false, point === chosen));
  return make("select", properties, new Option("–", ""), options);
}

export class Marks {
  constructor(scorer, { columns, essays, notices = [] }) {
    Object.assign(this, { scorer, columns, notices, cautions: [], traits: scorer.traits, isSaved: true });
    this.essays = essays.map((essay, row) => ({ ...essay, row, scores: null, teacher: new Map() }));
    this.batch = null; // For a scorer trained across prompts: { scale, anchors }.
    this.batchScale = null;
  }

  request(essays) {
    const each = (field) => (essays.every((essay) => essay[field] === undefined) ? null : essays.map((essay) => essay[field]));
    return { texts: each("text"), reading: each("reading"), prompts: this.scorer.prompt_column && each("prompt"), ...this.batch };
  }

  scale(essay, trait) {
    const prompt = this.scorer.prompt_column && essay.prompt;
    return this.batchScale ?? this.scorer.models.find((model) => model.prompt === prompt && model.trait === trait)?.scale;
  }

  given = (essay, trait, name = "score") => essay.scores[column(trait, name)] ?? null;

  final = (essay, trait) => essay.teacher.get(trait) ?? this.given(essay, trait);

  advisories = (essay) => essay.scores.advisories.split(";").filter(Boolean);

  // A score as a person writes it: a number, or its label.
  written = (essay, trait, score) => this.scale(essay, trait)?.labels[score] ?? score ?? null;

  setTeachersScore(essay, trait, value) {
    if (value === "") essay.teacher.delete(trait);
    else essay.teacher.set(trait, Number(value));
    this.isSaved = false;
  }

  sheet(format) {
    const scores = this.essays.map((essay) => {
      const added = { ...essay.scores };
      for (const trait of this.traits) {
        added[column(trait, "teacher_score")] = this.written(essay, trait, essay.teacher.get(trait));
        added[column(trait, "final_score")] = this.written(essay, trait, this.final(essay, trait));
      }
      return added;
    });
    return { columns: this.columns, rows: this.essays.map((essay) => essay.cells), scores, format };
  }
}
