// The teacher's earlier comments, offered as they type another.

const MOST_OFFERED = 3;
const SENTENCE = /[^.!?\n]+[.!?]*/g;

const wordsIn = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

// `earlier` has each other student's `name` and `comment`. Each offer has its `sentence`, and the
// `comment` with that in place of the sentence that is being typed. The most used come first.
export function offers(typed, earlier) {
  const start = typed.search(/[^.!?\n\s][^.!?\n]*$/);
  const begun = start < 0 ? [] : wordsIn(typed.slice(start));
  if (begun.join("").length < 2) return [];
  const uses = new Map();
  for (const { name, comment } of earlier) {
    for (const sentence of (comment.match(SENTENCE) ?? []).map((each) => each.trim())) {
      const words = wordsIn(sentence);
      const isPersonal = wordsIn(name).some((word) => word.length > 2 && words.includes(word));
      const matches = begun.every((part) => words.some((word) => word.startsWith(part)));
      if (matches && !isPersonal && !typed.includes(sentence)) uses.set(sentence, (uses.get(sentence) ?? 0) + 1);
    }
  }
  const best = [...uses].sort(([, a], [, b]) => b - a).slice(0, MOST_OFFERED);
  return best.map(([sentence]) => ({ sentence, comment: `${typed.slice(0, start)}${sentence} ` }));
}
