// The page's logic, with no browser. `test_page_logic.py` runs these with Deno.

import assert from "node:assert/strict";
import { offers } from "../../skipflow_tf/server/static/comments.js";
import { Marking } from "../../skipflow_tf/server/static/marking.js";
import { Memory } from "../../skipflow_tf/server/static/memory.js";

const NAME = "skipflow-class-1";

function storageOf(items = new Map()) {
  return {
    getItem: (key) => items.get(key) ?? null,
    setItem: (key, value) => items.set(key, value),
    removeItem: (key) => items.delete(key),
    key: (place) => [...items.keys()][place],
    get length() {
      return items.size;
    },
  };
}

// It takes marks of one digit, and knows the class until it `isRestarted`.
class Server {
  requests = [];
  scorer = "first";

  call = async (path, body) => {
    if (path === "scorer") return { checksum: this.scorer };
    this.requests.push(body);
    await this.gate;
    if (this.isDown) throw new Error("No answer.");
    if (body.known && this.isRestarted) throw Object.assign(new Error("Again."), { status: 409 });
    const [marks, refused] = [{ ...body.markbook.marks }, {}];
    body.actions.forEach(({ student, typed }, place) => {
      if (typed.length > 1) refused[place] = { error: "No mark." };
      else marks[student] = typed;
    });
    const order = [0, 1, 2].filter((row) => !marks["abc"[row]]);
    return {
      markbook: { marks },
      view: { scorer: this.scorer, order, is_empty: order.length === 3 },
      known: "k",
      refused,
    };
  };
}

async function opened(storage = storageOf(), server = new Server()) {
  const [essays, memory] = [[..."abc"].map((work) => ({ work, text: "An essay." })), new Memory(() => storage)];
  const marking = new Marking({ checksum: "first" }, { essays, markbook: {} }, {
    call: server.call,
    memory,
    name: NAME,
  });
  await marking.sync();
  const give = (student, typed) => marking.act({ do: "give", student, trait: "", typed });
  return { marking, server, memory, storage, give };
}

Deno.test("marks that are given while a request is out go in the next, in order", async () => {
  const { marking, server, memory, give } = await opened();
  assert.deepEqual(memory.all(), {});
  await Promise.all([give("a", "1"), give("a", "2"), give("b", "3"), marking.sync()]);
  assert.deepEqual(server.requests.map(({ actions }) => actions.length), [0, 1, 2]);
  assert.deepEqual(memory.read(NAME).markbook.marks, { a: "2", b: "3" });
  assert.deepEqual(memory.read(NAME).pending, []);
});

Deno.test("a refused mark is answered, and replaces nothing", async () => {
  const { marking, give } = await opened();
  const heard = [];
  marking.onrefusal = ({ typed }) => heard.push(typed);
  assert.equal(await give("a", "4"), undefined);
  assert.deepEqual(await give("a", "44"), { error: "No mark." });
  assert.deepEqual([heard, marking.markbook.marks], [["44"], { a: "4" }]);
});

Deno.test("with no server, marks wait in the browser and their essays are not offered again", async () => {
  const { marking, server, memory, give } = await opened();
  server.isDown = true;
  await give("a", "4");
  assert.ok(marking.failure);
  assert.deepEqual([memory.read(NAME).pending[0].typed, marking.next().work], ["4", "b"]);
  server.isDown = false;
  await marking.sync();
  assert.deepEqual([marking.failure, memory.read(NAME).markbook.marks], [null, { a: "4" }]);
});

Deno.test("the essays are sent again only to a server that was restarted", async () => {
  const { marking, server, give } = await opened();
  await give("a", "1");
  Object.assign(server, { isRestarted: true, scorer: "second" });
  await give("b", "1");
  assert.deepEqual(server.requests.map(({ essays }) => Boolean(essays)), [true, false, false, true]);
  assert.equal(marking.scorer.checksum, "second");
});

Deno.test("another tab's mark is not lost to a slow reply", async () => {
  const slow = await opened();
  const other = await opened(slow.storage);
  const { promise, resolve } = Promise.withResolvers();
  slow.server.gate = promise;
  const giving = slow.give("a", "1");
  await other.give("b", "2");
  assert.equal(slow.memory.read(NAME).pending.length, 1);
  slow.marking.adopt(slow.memory.read(NAME).markbook);
  resolve();
  await Promise.all([giving, slow.marking.syncing]);
  assert.deepEqual(slow.memory.read(NAME).markbook.marks, { a: "1", b: "2" });
});

Deno.test("a skipped essay comes round again", async () => {
  const { marking } = await opened();
  const offered = [0, 1, 2, 3].map(() => [...marking.skipped.add(marking.next())].at(-1).work);
  assert.deepEqual(offered, [..."abca"]);
});

Deno.test("one damaged class hides no other, and a full browser says so", async () => {
  const items = new Map([["skipflow-class-0", "{"], ["other", "1"], [NAME, '{"savedAt":1}']]);
  assert.deepEqual(Object.entries(new Memory(() => storageOf(items)).all()), [[NAME, { savedAt: 1 }], [
    "skipflow-class-0",
    null,
  ]]);
  const { marking, give } = await opened(Object.assign(storageOf(), { setItem: () => assert.fail("Full.") }));
  await give("a", "1");
  assert.deepEqual([marking.isKept, marking.markbook.marks], [false, { a: "1" }]);
});

Deno.test("earlier comments are offered, the most used first, and none that names its student", () => {
  const earlier = [
    { name: "Ana Diaz", comment: "Use paragraphs, Ana. Your paragraphs need a topic." },
    { name: "Bo Li", comment: "Good start! Use more paragraphs." },
    { name: "Cy Roe", comment: "Use more paragraphs." },
  ];
  assert.deepEqual(offers("Fine. para", earlier), [
    { sentence: "Use more paragraphs.", comment: "Fine. Use more paragraphs. " },
    { sentence: "Your paragraphs need a topic.", comment: "Fine. Your paragraphs need a topic. " },
  ]);
  for (const typed of ["", "g", "Good start! ", "Good start! goo", "spelling"]) {
    assert.deepEqual(offers(typed, earlier), []);
  }
});
