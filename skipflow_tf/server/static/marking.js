// A class as it is marked: its essays, what the teacher decided, and what the scorer predicts.
// `trait` is "" for a single score.

import { call } from "./api.js";
import { isBlank } from "./memory.js";
import { numberIn, Scale } from "./scale.js";

const ESSAYS_A_REQUEST = 512; // As `score` takes them, since one advisory looks at a whole batch.
const LATEST = 10;

const column = (trait, name) => (trait ? `${trait}_${name}` : name);

export class Marking {
  onchange = () => {};
  reply = null; // The last that /class gave.
  failure = null; // Why the scorer gave no predictions, or no new ones.
  news = null; // What came of adding files.
  skipped = new Set();
  isKept = true; // Whether the browser has taken the latest change.

  constructor(scorer, { columns, essays, notices }, memory) {
    Object.assign(this, { scorer, columns, essays, notices, memory, learns: scorer.needs_batch });
    this.models = scorer.models.map(({ prompt, trait, scale }) => ({ prompt, trait: trait ?? "", scale: new Scale(scale) }));
    essays.forEach((essay, row) => Object.assign(essay, { row, scores: {}, foundName: essay.name }));
    this.groups = Map.groupBy(essays, (essay) => essay.group);
    this.recall();
  }

  recall() {
    const { scale, traits, nameColumn } = this.memory.setup;
    this.memory.attach(this.essays);
    this.traits = !this.learns ? this.scorer.traits.map((trait) => trait ?? "") : traits?.length ? traits : [""];
    this.stated = scale && new Scale(scale);
    this.#name(this.columns.indexOf(nameColumn));
  }

  #name(column) {
    const nameOf = (essay) => String(essay.cells[column] ?? "").trim().slice(0, 120) || essay.foundName;
    for (const [name, namesakes] of Map.groupBy(this.essays, nameOf)) {
      for (const essay of namesakes) essay.name = namesakes.length > 1 ? `${name} (${essay.foundName})` : name;
    }
  }

  // Scales.

  modelScale(essay, trait) {
    const prompt = this.scorer.prompt_column && essay.prompt;
    return this.models.find((model) => model.prompt === prompt && model.trait === trait)?.scale;
  }

  scale = (essay, trait) => this.stated ?? this.modelScale(essay, trait);

  modelScales(traits = this.traits) {
    const scales = this.essays.flatMap((essay) => traits.map((trait) => this.modelScale(essay, trait)));
    return [...new Map([...new Set(scales)].filter(Boolean).map((scale) => [String(scale), scale])).values()];
  }

  // A trained scorer keeps its own scale, so its 8 must mean what the teacher's 8 does. Its training
  // essays may have lacked the rubric's best marks, but hardly the better half.
  requireFit(scale, { traits, remedy = "Give your rubric’s scale, and not the platform’s." } = {}) {
    for (const own of this.modelScales(traits)) {
      const reachesTop = own.labels.length || own.points.at(-1) > (scale.points[0] + scale.points.at(-1)) / 2;
      if (reachesTop && own.marks.every((mark) => scale.marks.includes(scale.find(mark)))) continue;
      throw new Error(`This scorer gives ${own}, so its scores are not marks on the scale ${scale}. ${remedy}`);
    }
  }

  markFor(essay, trait, typed) {
    if (typed === undefined) return undefined;
    const scale = this.scale(essay, trait);
    const isOpen = !this.stated && !this.learns && !scale?.labels.length;
    return scale?.find(typed) ?? (isOpen ? numberIn(typed) : undefined);
  }

  // What there is for an essay. Each gives a mark, or undefined.

  // A group hands in one file, so a mark that one member was given is for them all.
  given(essay, trait) {
    const own = (member) => this.markFor(member, trait, member.record.marks[trait]);
    const shared = new Set(this.groups.get(essay.group).map(own).filter((mark) => mark !== undefined));
    return own(essay) ?? (shared.size === 1 ? [...shared][0] : undefined);
  }

  final = (essay, trait) => this.given(essay, trait) ?? this.markFor(essay, trait, essay.record.accepted[trait]);

  predicted = (essay, trait, name = "score") => (this.modelScale(essay, trait) ?? this.stated)?.markOf(essay.scores[column(trait, name)]);

  traitsOf(essay) {
    const known = this.traits.filter((trait) => this.scale(essay, trait));
    return known.length ? known : this.traits;
  }

  isMarked = (essay) => this.traitsOf(essay).every((trait) => this.given(essay, trait) !== undefined);

  isSettled = (essay) => this.traitsOf(essay).every((trait) => this.final(essay, trait) !== undefined);

  // Only /read sees the whole class and its groups, so it is the one to say which essays are copies.
  advisories(essay) {
    const raised = (essay.scores.advisories ?? (essay.reading || (isBlank(essay) ? "blank" : ""))).split(";");
    return [...raised.filter((name) => name && name !== "copy"), ...(this.copyOf(essay) ? ["copy"] : [])];
  }

  copyOf = (essay) => this.essays[essay.copy_of];

  // Whether accepting would give the essay a final mark, or change the one that was accepted.
  canAccept(essay) {
    const open = this.traitsOf(essay).filter((trait) => this.given(essay, trait) === undefined);
    const predicted = (trait) => this.predicted(essay, trait);
    return open.every((trait) => predicted(trait) !== undefined) && open.some((trait) => predicted(trait) !== this.final(essay, trait));
  }

  // What the teacher decides.

  give(essay, trait, mark) {
    const { record } = essay;
    if (mark === undefined) delete record.marks[trait];
    else record.marks[trait] = mark;
    delete record.accepted[trait];
    record.markedAt ??= Date.now();
    this.changed();
  }

  accept(essays) {
    for (const essay of essays) {
      const open = this.traitsOf(essay).filter((trait) => this.given(essay, trait) === undefined);
      essay.record.accepted = Object.fromEntries(open.map((trait) => [trait, this.predicted(essay, trait)]));
    }
    this.changed();
  }

  unaccept(essays) {
    for (const essay of essays) essay.record.accepted = {};
    this.changed();
  }

  comment(essay, text) {
    essay.record.comment = text;
    this.isKept = this.memory.save();
  }

  setUp({ scale, ...choices }) {
    if (scale && this.learns && scale.text !== this.stated?.text) {
      for (const essay of this.essays) Object.assign(essay, { scores: {} }).record.accepted = {};
      this.reply = null;
    }
    Object.assign(this.memory.setup, choices, scale && { scale: { points: scale.points, labels: scale.labels, text: scale.text } });
    this.recall();
    this.changed();
  }

  changed() {
    this.isKept = this.memory.save();
    this.predict();
    this.onchange();
  }

  // What the scorer makes of it.

  marked = () => this.essays.filter((essay) => essay.record.markedAt).sort((a, b) => a.record.markedAt - b.record.markedAt);

  request(essays = this.essays) {
    const each = (field) => essays.map((essay) => essay[field]);
    const body = { texts: each("text"), reading: each("reading") };
    if (!this.learns) return { ...body, prompts: this.scorer.prompt_column && each("prompt") };
    const marks = this.marked().flatMap((essay) =>
      this.traits.map((trait) => ({ row: essay.row, mark: this.markFor(essay, trait, essay.record.marks[trait]), trait: trait || undefined })),
    );
    const traits = this.traits[0] ? this.traits : undefined;
    return { ...body, scale: this.stated?.text, traits, marks: marks.filter(({ mark }) => mark !== undefined) };
  }

  // Resolves once the predictions are those for the latest marks. One request is out at a time.
  predict() {
    return (this.predicting ??= this.#catchUp().finally(() => {
      this.predicting = null;
      this.onchange();
    }));
  }

  // What the predictions depend on, beside the essays.
  get state() {
    return this.learns ? JSON.stringify(this.request([])) : "";
  }

  async #catchUp() {
    try {
      while (this.predictedFor !== this.state) {
        const { state } = this;
        const reply = await (this.learns ? this.#askForClass() : this.#askForScores());
        if (state !== this.state) continue;
        this.essays.forEach((essay) => (essay.scores = reply?.scores[essay.row] ?? {}));
        Object.assign(this, { reply, predictedFor: state });
      }
      this.failure = null;
    } catch (error) {
      this.failure = error;
    }
  }

  get isTooSmall() {
    return this.learns && this.essays.filter((essay) => !isBlank(essay)).length < this.scorer.fewest_essays;
  }

  #askForClass = () => (this.isTooSmall ? null : call("class", this.request()));

  async #askForScores() {
    const scores = [];
    while (scores.length < this.essays.length) {
      const part = this.essays.slice(scores.length, scores.length + ESSAYS_A_REQUEST);
      scores.push(...(await call("score", this.request(part))).scores);
    }
    return { scores };
  }

  learnt = (trait) => this.reply?.traits?.find((each) => (each.trait ?? "") === trait);

  // Why there are no predictions, if there are none.
  obstacle = (trait) =>
    this.isTooSmall
      ? `Predictions need a class of ${this.scorer.fewest_essays} essays or more. You can mark these yourself, or add more.`
      : this.learnt(trait)?.no_scores?.message;

  // The latest marks, newest first, each beside what was predicted before the scorer saw it.
  latest(trait) {
    const compared = (essay, mark, predicted) => {
      const scale = this.scale(essay, trait);
      const step = scale.points[1] - scale.points[0];
      return { essay, mark, predicted, steps: Math.abs(scale.place(mark) - scale.place(predicted)) / step, step };
    };
    const pairs = this.learns
      ? (this.learnt(trait)?.recent?.marks ?? []).map(({ row, mark, score }) => [this.essays[row], ...[mark, score].map(this.stated.markOf)])
      : this.marked().map((essay) => [essay, this.given(essay, trait), this.predicted(essay, trait)]);
    return pairs.filter((pair) => !pair.includes(undefined)).slice(-LATEST).reverse().map((pair) => compared(...pair));
  }

  // The essay that is most worth marking: the scorer's choice, or else the most doubtful one.
  next() {
    const open = this.essays.filter((essay) => !this.isSettled(essay));
    if (open.every((essay) => this.skipped.has(essay))) this.skipped.clear();
    const offered = (this.reply?.next ?? []).map((row) => this.essays[row]);
    const doubt = (essay) => (isBlank(essay) ? -1 : (essay.scores.review_priority ?? 0));
    const ordered = [...offered, ...open.sort((a, b) => doubt(b) - doubt(a))];
    return ordered.find((essay) => !this.isSettled(essay) && !this.skipped.has(essay));
  }

  // The body of /sheet and /gradebook. `withDecisions` is false for a sheet that only carries the essays.
  sheet(withDecisions = true) {
    const brought = this.learns ? [] : this.essays.flatMap(({ record }) => Object.keys(record.marks));
    const traits = [...new Set([...this.traits, ...brought])]; // Marks for a trait that the scorer lacks are kept.
    const scores = this.essays.map((essay) => {
      const advisories = this.advisories(essay);
      const added = { ...essay.scores, advisories: advisories.join(";"), needs_review: advisories.length > 0 };
      const decided = {};
      for (const trait of traits) {
        const [given, final] = [this.given(essay, trait) ?? essay.record.marks[trait], this.final(essay, trait)];
        decided[column(trait, "teacher_score")] = given;
        decided[column(trait, "accepted_score")] = given === undefined ? final : undefined;
        decided[column(trait, "final_score")] = given ?? final ?? this.predicted(essay, trait);
      }
      Object.assign(decided, { teacher_comment: essay.record.comment, teacher_scale: this.stated?.text });
      added.copy_of = this.copyOf(essay)?.name ?? null;
      for (const [name, value] of Object.entries(decided)) {
        delete added[name]; // So that these stand together, at the end.
        added[name] = withDecisions ? (value ?? null) : null;
      }
      return added;
    });
    return { columns: this.columns, rows: this.essays.map((essay) => essay.cells), scores };
  }
}
