// A class as it is marked. The teacher's actions go to the server with the markbook, and it answers
// with the new markbook and the `view` to show. `trait` is "" for a single score.

const ENCODER_POLL = 2000;

export const isBlank = (essay) => !essay.text.trim();

export class Marking {
  onchange = () => {};
  view = null;
  failure = null; // Why the view is not up to date.
  news = null; // What came of adding files.
  skipped = new Set();
  isKept = true; // Whether the browser has taken the latest change.
  pending = []; // Actions that the server has not yet seen. The browser keeps them too.
  log = []; // The marks and comments of this sitting, to be given again if the class is replaced.
  #answers = new Map(); // For each action of this tab, what is waiting to hear of it.
  #isStale = true;

  // `read` is what /read gave, and `call` posts to the server.
  constructor(scorer, read, { call, memory, name }) {
    const { columns, essays, notices, markbook, text_column } = read;
    Object.assign(this, { scorer, columns, essays, notices, markbook, text_column, call, memory, name });
    essays.forEach((essay, row) => (essay.row = row));
  }

  get learns() {
    return this.scorer.needs_batch;
  }

  // What the teacher decides.

  // Resolves to the server's refusal, if there is one. With no server it resolves too, and is kept.
  act(action) {
    const answered = this.note(action);
    return Promise.race([answered, this.sync()]);
  }

  // Keeps the action for the next request. A comment is noted at each keystroke.
  note({ id = `${Date.now()}-${Math.random()}`, ...action }) {
    const isReplaced = (old) => action.do === "comment" && old.do === "comment" && old.student === action.student;
    this.pending = [...this.pending.filter((old) => !isReplaced(old)), { id, ...action }];
    if (action.student) this.log.push({ id, ...action });
    const answered = new Promise((resolve) => this.#answers.set(id, resolve));
    this.#keep();
    return answered;
  }

  // What was typed for an essay and is not yet in the view.
  typed = (essay, what, trait) =>
    this.pending.findLast((each) => each.do === what && each.student === essay.work && each.trait === trait)?.typed;

  // Another tab has changed the markbook.
  adopt(markbook) {
    if (JSON.stringify(markbook) === JSON.stringify(this.markbook)) return;
    this.markbook = markbook;
    return this.sync();
  }

  #keep() {
    if (this.view?.is_empty && !this.pending.length) return this.memory.forget(this.name);
    this.isKept = this.memory.write(this.name, this.markbook, this.pending, this.#answers);
  }

  // What the server makes of it.

  // Resolves once the view is that of the latest actions. One request is out at a time.
  sync() {
    this.#isStale = true;
    if (!this.syncing) {
      this.syncing = this.#catchUp().finally(() => {
        this.syncing = null;
        this.onchange();
      });
      if (this.view) this.onchange();
    }
    return this.syncing;
  }

  async #catchUp() {
    try {
      while (this.#isStale) {
        this.#isStale = false;
        const { markbook, pending: sent } = this;
        const reply = await this.post("markbook", { actions: sent.map(({ id: _, ...action }) => action) });
        if (reply.view.scorer !== this.scorer.checksum) await this.#meetNewScorer();
        if (markbook !== this.markbook) continue;
        this.#take(reply, sent);
      }
      this.failure = null;
    } catch (error) {
      this.failure = error;
    }
  }

  #take({ markbook, view, known, encoder, refused }, sent) {
    // The server turns to the encoder with the request after the one that asked for it.
    this.#isStale ||= Boolean(markbook.encoder) !== Boolean(this.markbook.encoder);
    Object.assign(this, { markbook, view, known, encoder });
    this.pending = this.pending.filter((action) => !sent.includes(action));
    this.#keep();
    sent.forEach((action, place) => {
      if (refused[place] && action.student) this.onrefusal?.(action, refused[place]);
      this.#answers.get(action.id)(refused[place]);
    });
    if (encoder?.state === "failed") {
      this.encoderFailure = encoder.error;
      if (markbook.encoder) this.act({ do: "drop_encoder" });
    }
    clearTimeout(this.poll);
    if (encoder?.state === "reading") this.poll = setTimeout(() => this.sync(), ENCODER_POLL);
  }

  async #meetNewScorer() {
    Object.assign(this.scorer, await this.call("scorer"));
    for (const essay of this.essays) delete essay.annotation;
  }

  // This is to take the place of `old`, and lacks the marks and comments in its log from `since` on.
  follow(old, since) {
    const own = new Set(this.essays.map(({ work }) => work));
    for (const action of old.log.slice(since)) if (own.has(action.student)) this.note(action);
    Object.assign(this, { before: old, followed: old.log.length });
  }

  // It takes no further part, since another has its place.
  close() {
    clearTimeout(this.poll);
    Object.assign(this, { onchange() {}, onrefusal: null, markbook: { ...this.markbook } });
    this.#isStale = false;
  }

  // The essays go too only if the server no longer has the class.
  async post(path, fields, send = this.call) {
    const students = this.essays.map(({ work, group, prompt }) => ({ work, group, prompt }));
    const body = { students, markbook: this.markbook, ...fields };
    try {
      if (this.known) return await send(path, { ...body, known: this.known });
    } catch (error) {
      if (error.status !== 409) throw error;
    }
    return send(path, { ...body, essays: this.#texts(this.essays) });
  }

  // For a sheet or an upload, which must have every decision.
  async postWithCells(path, fields, send) {
    await this.sync();
    if (this.failure) throw this.failure;
    const rows = this.essays.map((essay) => essay.cells);
    return this.post(path, { columns: this.columns, rows, text_column: this.text_column, ...fields }, send);
  }

  #texts = (essays) => ({ texts: essays.map(({ text }) => text), reading: essays.map(({ reading }) => reading) });

  // The body of /explain for that essay, or else of /class/scorer.
  request(essay) {
    if (!this.learns) return { ...this.#texts([essay]), prompts: this.scorer.prompt_column && [essay.prompt] };
    const { stated: scale, traits, marks } = this.view;
    const encoder = this.encoder?.state === "used";
    return { ...this.#texts(this.essays), scale, traits: traits.filter(Boolean), marks, encoder, row: essay?.row };
  }

  // What there is to show.

  about = (essay) => this.view.essays[essay.row];

  scaleOf = (mark) => this.view.scales[mark.scale];

  // Those that the scorer's numbers count, if it has any.
  labelsOf(essay, trait) {
    const own = ({ prompt, trait: name }) => name === trait && (!this.scorer.prompt_column || prompt === essay.prompt);
    return this.scorer.models.find(own)?.scale.labels ??
      this.scaleOf(this.about(essay).marks[trait ?? this.view.traits[0]]).labels;
  }

  those = (test) => this.essays.filter((essay) => test(this.about(essay)));

  at = (rows) => rows.map((row) => this.essays[row]);

  // The essay that is most worth marking.
  next() {
    const isTyped = (essay) => this.pending.some((each) => each.do === "give" && each.student === essay.work);
    const open = this.at(this.view.order).filter((essay) => !isTyped(essay));
    if (open.every((essay) => this.skipped.has(essay))) this.skipped.clear();
    return open.find((essay) => !this.skipped.has(essay));
  }
}
