// What this browser keeps of each class: the server's markbook, which has no essay and no name, and
// any actions that the server has not yet seen.

const PREFIX = "skipflow-class-";

export class Memory {
  // `storage` gives the local storage, and throws in a browser that is set to keep nothing.
  constructor(storage = () => localStorage) {
    this.storage = storage;
  }

  newName = () => PREFIX + crypto.getRandomValues(new Uint32Array(2)).join("");

  // Null if there is none, or if it is damaged.
  read(name) {
    try {
      return JSON.parse(this.storage().getItem(name));
    } catch {
      return null;
    }
  }

  // By name, newest first.
  all() {
    try {
      const storage = this.storage();
      const names = Array.from({ length: storage.length }, (_, place) => storage.key(place));
      const classes = names.filter((name) => name.startsWith(PREFIX)).map((name) => [name, this.read(name)]);
      return Object.fromEntries(classes.sort(([, a], [, b]) => (b?.savedAt ?? 0) - (a?.savedAt ?? 0)));
    } catch {
      return {};
    }
  }

  // Whether the browser took it. Another tab's waiting actions stay, unless they are among `own`.
  write(name, markbook, waiting, own) {
    const old = this.read(name);
    const pending = [...(old?.pending ?? []).filter(({ id }) => !own.has(id)), ...waiting];
    const text = (savedAt) => JSON.stringify({ markbook, pending, savedAt });
    try {
      if (text(old?.savedAt) !== JSON.stringify(old)) this.storage().setItem(name, text(Date.now()));
      return true;
    } catch {
      return false;
    }
  }

  forget(name) {
    if (name in this.all()) this.storage().removeItem(name);
  }
}
