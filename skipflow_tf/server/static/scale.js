// The question about the teacher's rubric: its scale, and the names of its marks.

import { call } from "./api.js";
import { ask, askToChoose, field, settle } from "./dialogs.js";
import { make, spaced } from "./dom.js";

const EXAMPLES = "The lowest and the highest mark, such as 1 to 6, out of 20, 1 to 6 with half marks, or A to F";

// Its text as the server reads it back.
async function readScale(text) {
  const { choices, text: read } = await call("scale", { scale: text }).catch((error) => {
    if (!error.choices?.length) throw error;
    return error;
  });
  if (!choices.length) return read;
  return readScale(await askToChoose("Which of these is your scale?", choices.map((choice) => [choice, choice])));
}

export function askForRubric(marking, note) {
  const { scale, traits = [] } = marking.markbook;
  const value = scale ?? marking.view?.scales.find(Boolean)?.text ?? "";
  const [input, names] = [{ value, required: true }, { value: traits.map(spaced).join(", ") }]
    .map((properties) => make("input", { autocomplete: "off", ...properties }));
  async function use() {
    const rubric = { do: "set_up", scale: await readScale(input.value) };
    if (marking.learns) rubric.traits = names.value.split(",");
    await settle(async (answers) => {
      const refusal = await marking.act({ ...rubric, answers });
      if (refusal) throw Object.assign(new Error(refusal.error), refusal);
    });
  }
  const several = "If you give several marks to an essay, what are they for? For example: Content, Style";
  const content = [field(EXAMPLES, input), marking.learns && field(several, names), note];
  return ask("What scale do you mark on?", content, { Continue: use });
}
