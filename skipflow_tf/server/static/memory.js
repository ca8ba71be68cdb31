// What this browser keeps of a class: marks, comments and the scale, with no essay and no name.
//
// An essay is known by its `keys`: hashes of its text together with each thing that names its
// student. So it is found again whether it comes in a zip, with a worksheet, or in the saved sheet.
// Its `shared_keys` are those that others in the class have too, such as that of a group's file.

const PREFIX = "skipflow-class-";

export const isBlank = (essay) => !essay.text.trim();

export const hasDecision = ({ marks, accepted, comment }) => Boolean(Object.keys({ ...marks, ...accepted }).length || comment);

export const allKeys = (essay) => [...essay.keys, ...essay.shared_keys];

export class Memory {
  id = PREFIX + crypto.getRandomValues(new Uint32Array(2)).join("");
  setup = {}; // The `scale`, the `traits` and the `nameColumn` that the teacher chose.
  records = []; // For each essay: its keys, marks, accepted scores, comment, and when it was marked.
  members = []; // The keys of each essay that has any writing.
  savedAt = 0;
  #absorbed = [];

  // Newest first.
  static all() {
    try {
      const ids = Object.keys(localStorage).filter((id) => id.startsWith(PREFIX));
      return ids.map((id) => Object.assign(new Memory(), JSON.parse(localStorage[id]))).sort((a, b) => b.savedAt - a.savedAt);
    } catch {
      return []; // The browser is set to keep nothing, as `save` will report.
    }
  }

  // The memory of these essays' class, which may be the `open` one. Classes that were marked apart
  // on one scale, and are now dropped together, become one.
  static of(essays, open) {
    const written = essays.filter((essay) => !isBlank(essay));
    const kept = Memory.all().filter((each) => each.id !== open?.id && each.isOf(written));
    const [memory = new Memory(), ...others] = open ? [open, ...kept] : kept;
    for (const other of others.filter((each) => each.setup.scale?.text === memory.setup.scale?.text)) {
      memory.records.push(...other.records);
      memory.#absorbed.push(other);
    }
    const present = new Set(written.flatMap(allKeys));
    const absent = memory.members.filter((keys) => !keys.some((key) => present.has(key)));
    memory.members = [...absent, ...written.map(allKeys)];
    return memory;
  }

  // A student who hands in the same essay again, or again hands in nothing, does not make it the same class.
  isOf(essays) {
    const known = new Set(this.members.flat());
    const shared = essays.filter((essay) => allKeys(essay).some((key) => known.has(key))).length;
    return shared > 0 && 2 * shared > Math.min(essays.length, this.members.length);
  }

  // Gives each essay its `record`.
  attach(essays) {
    const byKey = new Map(this.records.toReversed().flatMap((record) => record.keys.map((key) => [key, record])));
    const taken = new Set();
    const find = (keys) => keys.map((key) => byKey.get(key)).find((record) => record && !taken.has(record));
    for (const essay of essays) taken.add((essay.record = find(essay.keys)));
    for (const essay of essays) {
      // A group's file may have been marked before a worksheet said who its members are.
      const inherited = essay.record ?? find(essay.shared_keys);
      if (!essay.record) this.records.push((essay.record = structuredClone(inherited ?? { marks: {}, accepted: {}, comment: "" })));
      if (inherited) inherited.keys = [];
      essay.record.keys = essay.keys;
    }
  }

  // Whether the browser took it.
  save() {
    const records = this.records.filter((record) => record.keys.length && hasDecision(record));
    try {
      if (records.length) localStorage[this.id] = JSON.stringify({ ...this, records, savedAt: Date.now() });
      else this.forget();
      for (const other of this.#absorbed.splice(0)) other.forget();
      return true;
    } catch {
      return !records.length;
    }
  }

  forget() {
    localStorage.removeItem(this.id);
  }
}
