"""Small files with the names that the manual's examples use, made from the synthetic sample."""

import functools
import zipfile

import pandas as pd

import skipflow_tf

# `--embeddings` and `--encoder` take a folder too, so a folder of such a name needs no download.
HUB_MODELS = ("sentence-transformers/all-MiniLM-L6-v2", "distilbert/distilroberta-base")


@functools.cache
def sample(prompt):
    essays = skipflow_tf.load_asap("sample", prompt).essays
    return pd.DataFrame({"essay": essays.texts, "score": essays.scores.astype(int)})


def school():
    """A team's table, scored from 1 to 6."""
    table = sample(2)
    rows, score = table.index, table["score"]
    return table.assign(
        id=[f"{row:03}" for row in rows],
        second_score=(score + (rows % 4 == 0)).clip(1, 6),
        content=(score - (rows % 3 == 0)).clip(1, 6),
        style=(score + (rows % 5 == 0)).clip(1, 6),
        grammar=(score - (rows % 7 == 0)).clip(1, 6),
        school=[("Upland", "Coast")[row % 2] for row in rows],
        writer=[f"s{row // 2}" for row in rows],
    )


def this_term():
    return school()[:120]


def next_term():
    return school()[120:180][["id", "essay", "score", "school"]].reset_index(drop=True)


def past_terms():
    """Three tasks, each with a scale of its own."""
    tables = [sample(prompt)[:40].assign(task=f"task{prompt}") for prompt in (1, 3, 7)]
    return pd.concat(tables, ignore_index=True)


def write_all(folder, tiny_model):
    for name in HUB_MODELS:
        (folder / name).parent.mkdir()
        (folder / name).symlink_to(tiny_model)
    write_asap(folder / "data/asap")

    new = next_term().rename(columns={"score": "teacher"})
    for name, table in {
        "essays": this_term(),
        "next_term": next_term(),
        "past_terms": past_terms(),
        "new": new,
        "late": new[:1],
    }.items():
        table.to_excel(folder / f"{name}.xlsx", index=False)
    this_term().to_csv(folder / "essays.csv", index=False)
    new.to_json(folder / "new.jsonl", orient="records", lines=True)
    judged = this_term().rename(columns={"score": "human", "content": "system"})
    judged[["human", "system", "school"]].to_csv(folder / "scores.csv", index=False)
    (folder / "task.txt").write_text("Write to the editor, and give reasons for your view.")
    write_moodle_export(folder, new["essay"][:2])


def write_asap(folder, essays=40):
    """Eight prompts in ASAP's columns, with the raters' traits that prompts 7 and 8 have."""
    tables = [sample(prompt)[:essays].assign(essay_set=prompt) for prompt in range(1, 9)]
    table = pd.concat(tables, ignore_index=True).rename(columns={"score": "domain1_score"})
    table["essay_id"] = table.index + 1
    for rater in (1, 2):
        table[f"rater{rater}_domain1"] = (table["domain1_score"] + rater - 1) // 2
        for trait in range(1, 7):
            table[f"rater{rater}_trait{trait}"] = 1 + (table["domain1_score"] + trait) // 9 % 3
    folder.mkdir(parents=True)
    table.to_csv(folder / "training_set_rel3.tsv", sep="\t", index=False)


def write_moodle_export(folder, texts):
    students = {4101: "Ana Diaz", 4102: "Bo Li"}
    with zipfile.ZipFile(folder / "submissions.zip", "w") as archive:
        for (number, name), text in zip(students.items(), texts, strict=True):
            archive.writestr(f"{name}_{number}_assignsubmission_file_/Essay.txt", text)
    rows = [f"Participant {number},{name}," for number, name in students.items()]
    (folder / "worksheet.csv").write_text("\n".join(["Identifier,Full name,Grade", *rows]))
