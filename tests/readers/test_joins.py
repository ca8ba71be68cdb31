"""A student gets their own essay, or none, or the reader stops and asks."""

import csv
import dataclasses
import io
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from skipflow_tf.errors import Question, SkipFlowError
from skipflow_tf.readers import advisories_of, open_table

INPUTS = Path(__file__).parents[1] / "inputs"
E0 = (
    "The town should keep its library open in the evening. Many pupils don't have a quiet desk at "
    "home, and the computers help people who look for work. Some people say the heating costs too "
    "much. However, volunteers could run the front desk. Older readers meet their friends there. "
    "A closed building still needs repairs, so shutting it would save very little."
)
E1 = "Our park needs more benches near the pond. Walkers get tired, and there is nowhere to rest."
E2 = (
    "Buses ought to run later on Fridays. Shift workers walk home in the dark, and taxis cost "
    "more than they earn in an hour."
)
E3 = (
    "A garden behind the hall would teach us where food comes from. We could sell the beans at "
    "the fair."
)
NUMBERED = "This is the essay in file {}. Libraries should stay open late."
TYPED = "My real essay is about computers and is much longer than the note in the file."
NOTHING, NAMESAKE = ("", "no_submission"), ("", "same_name")


def essays(source, file_column=None):
    """Each row's text, with its advisories if it has any."""
    table = open_table(source, file_column=file_column)
    texts = [row.cells[table.text_column] for row in table]
    return [(text, *advisories_of(text)) if advisories_of(text) else text for text in texts]


def example(name):
    folder = INPUTS / name
    return sorted(folder.iterdir()) if (folder / "submissions.zip").exists() else folder


@pytest.fixture
def folder(save, tmp_path):
    """Writes a sheet, and files that each hold their own name."""

    def write(sheet, *names):
        for name in names:
            save(name, name)
        save("sheet.csv", sheet)
        return tmp_path

    return write


@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "joins/wrong_join": [NUMBERED.format(n) for n in (3, 1, 4, 2)],
        "joins/moodle_groups": [E0, E0, E1, E1],
        "joins/moodle_default_group": [E0, E1, E0],
        "joins/moodle_short_word": [E0, E1, E2],
        "joins/moodle_online_text": [(TYPED, "several_files"), "Essay by Bo."],
        "joins/namesakes": [NAMESAKE, NAMESAKE, "Essay by Bo.", "Essay by first Ana."],
        "joins/canvas_digit_in_name": [E0, E1, E2, E3],
        "joins/canvas_shared_file": [E0, E0, E1, E1],
        "joins/canvas_anonymous": [(E0, "several_files"), E1],
        "joins/canvas_dot_in_name": [E0, E1],
        "joins/canvas_posting_row": [E0, E1, E2, E3],
        "joins/blackboard_underscore": [E0, E1, E2],
        "joins/brightspace": [(E0, "several_files"), E1, NOTHING],
        "joins/pages_package": [E0, ("", "unreadable")],
        "class/blackboard_upload": [E0, E1, E2],
        "class/canvas_upload": [E0, E1, E2, E3],
        "class/moodle_backslash": [
            E0 + ' The sign said "turn left \\" and, of course, we did.',
            E1,
        ],
    }.items(),
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_example_gives_each_student_their_essay(name, expected):
    assert essays(example(name)) == expected


def test_a_class_from_moodle():
    *handed_in, absent = open_table(sorted((INPUTS / "class").glob("moodle[._][zw]*")))
    assert [row.cells["file"].partition("_")[0] for row in handed_in] == [
        row.cells["Full name"] for row in handed_in
    ]
    assert len(handed_in) == 5 and advisories_of(absent.cells["text"]) == ("no_submission",)


@pytest.mark.parametrize(
    ("source", "ids"),
    [
        ("blackboard_underscore/submissions.zip", ["s_kq17", "s_mv42", "s_tz08"]),
        ("canvas_anonymous/submissions.zip", ["aB3kQ", "Zp9xw"]),
        ("brightspace/submissions.zip", ["41001", "41002"]),
        ("pages_package", ["first", "second"]),
        ("pages_package/second.pages", ["second"]),
    ],
)
def test_the_ids_without_a_table(source, ids):
    assert [row.cells["id"] for row in open_table(INPUTS / "joins" / source)] == ids


def test_a_package_is_one_document_in_a_zip_too(make, save):
    files = {"a.txt": E1, "b.pages/preview.jpg": "x", "b.pages/Data/photo.png": "x"}
    assert essays(save("class.zip", make.zip(files))) == [E1, ("", "unreadable")]


def test_a_frames_index_does_not_displace_its_file_names(save, tmp_path):
    for n in range(3):
        save(f"{n}.txt", f"Essay {n}.")
    frame = pd.DataFrame({"file": ["2.txt", "0.txt", "1.txt"]}).reset_index()
    assert essays([frame, tmp_path]) == ["Essay 2.", "Essay 0.", "Essay 1."]


@pytest.mark.parametrize(
    ("sheet", "candidates", "answer", "expected"),
    [
        ("id,script\n1,2\n2,3\n3,1", ["id", "script"], "Script", "231"),
        (",name\n0,Ana\n1,Bo\n2,Cy\n3,Di", ["column_1"], None, None),
        ("name,script\nAna,2\nBo,3\nCy,1", ["script"], "script", "231"),
        ("name,score\nAna,2\nBo,3\nCy,1", ["score"], None, None),
        ("file,rater\n1.txt,A\n1.txt,B\n2.txt,A\n3.txt,A", ["file"], "file", "1123"),
        ("id,script\n1,2\n2,2\n3,1", ["id", "script"], "script", "2213"),
        ("id,copy_of\n1,3.txt\n2,\n3,", ["id", "copy_of"], "id", "123"),
    ],
)
def test_a_doubt_stops_and_the_flag_settles_it(folder, sheet, candidates, answer, expected):
    path = folder(sheet, "1.txt", "2.txt", "3.txt")
    for source in (path, sorted(path.iterdir())):
        with pytest.raises(Question, match="sheet.csv: .*--file_column") as doubt:
            open_table(source)
        assert doubt.value.choices == candidates
        if answer:
            assert essays(source, answer) == [f"{n}.txt" for n in expected]


def test_a_flag_that_names_no_column_or_no_files(folder):
    path = folder("file,name\n1.txt,Ana", "1.txt")
    for source in (path, sorted(path.iterdir())):
        with pytest.raises(SkipFlowError, match="for --file_column. Did you mean 'file'"):
            open_table(source, file_column="fiel")
        with pytest.raises(Question, match="'name' names none"):
            open_table(source, file_column="name")


def test_the_flag_chooses_between_tables(folder, save):
    path = folder("script,score\n2,4\n1,5", "1.txt", "2.txt")
    save("rubric.csv", "step,meaning\n1,weak\n2,good")
    with pytest.raises(SkipFlowError, match="each list the essays"):
        open_table(path)
    assert essays(path, "script") == ["2.txt", "1.txt"]


def test_marks_and_codes_are_no_rivals_to_the_ids(folder):
    names = [f"{n}.txt" for n in range(1, 7)]
    sheet = "id,score,period\n" + "".join(f"{n},{7 - n},{1 + n % 2}\n" for n in range(1, 7))
    assert essays(folder(sheet, *names)) == names


def test_a_sheet_that_names_no_file_is_refused(folder):
    path = folder("name,score\nAna,4", "essay one.txt")
    with pytest.raises(SkipFlowError, match="names none of the submissions"):
        open_table(sorted(path.iterdir()))


def test_no_format_is_preferred_among_files_in_different_folders(folder, make, save):
    save("9B/1.pdf", make.pdf(E1))
    with pytest.raises(SkipFlowError, match="row 2: '1' could be 9A/1.txt or 9B/1.pdf"):
        open_table(folder("id,score\n1,4", "9A/1.txt"))


RED, BLUE = "Red_2_assignsubmission_file/a.txt", "Blue_1_assignsubmission_file/a.txt"


def test_a_groups_id_is_not_a_participants_even_by_the_flag():
    with pytest.raises(Question, match="'Identifier' names none") as doubt:
        open_table(example("joins/moodle_groups"), file_column="Identifier")
    assert doubt.value.choices == ["Group"]


def test_moodles_numbers_need_a_name_to_bear_them_out(folder):
    path = folder("Identifier,Full name\nParticipant 1,Ana Diaz\nParticipant 2,Bo Li", RED, BLUE)
    with pytest.raises(Question, match="by chance"):
        open_table(path)


def test_a_sheet_joins_alike_among_the_files_and_beside_them(save, tmp_path):
    files = ["ana_4101_880123_essay.txt", "bo_4102_880124_essay.txt"]
    for name in files:
        save(f"class/{name}", name)
    sheet = f"script,score\n{files[1]},3\n{files[0]},4"
    assert essays([tmp_path / "class", save("marks.csv", sheet)]) == files[::-1]
    save("class/marks.csv", sheet)
    assert essays(tmp_path / "class") == files[::-1]


def test_a_team_leader_is_not_a_group(folder):
    files = ["Ana Diaz_7_assignsubmission_file/a.txt", "Bo Li_8_assignsubmission_file/a.txt"]
    path = folder("id,Team leader\n7,Ana Diaz\n8,Ana Diaz", *files)
    with pytest.raises(Question):
        open_table(path)
    assert essays(path, "id") == files


def test_a_namesake_without_a_row_gives_nobody_their_essay(folder):
    files = ["Ana Diaz_7_assignsubmission_file/a.txt", "Bo Li_8_assignsubmission_file/a.txt"]
    path = folder("Identifier,Full name\nParticipant 9,Ana Diaz\nParticipant 8,Bo Li", *files)
    with pytest.raises(Question):
        open_table(path)
    assert essays(path, "Identifier") == [NOTHING, files[1], files[0]]


def test_brightspaces_attempts_go_by_the_clock(folder):
    times = ["Mar 2, 2026 115 PM", "Mar 2, 2026 1105 AM", "Feb 27, 2026 900 PM"]
    files = [f"7-3 - Ana Diaz - {time}/a.txt" for time in times]
    path = folder("OrgDefinedId,Last Name,First Name\n8,Diaz,Ana\n7,Li,Bo", *files)
    assert essays(path) == [(files[0], "several_files"), NOTHING]


@pytest.mark.parametrize(
    ("file", "typed", "expected"),
    [
        (E1, "<p>See my file.</p>", E1),
        (E1, f"<p>{E1[:50]}</p>", (E1, "several_files")),
        (E1, f"<p>{E1}</p>", E1),
        ("See the text.", "図書館は夜も開けるべきだと私は思います。", None),
    ],
)
def test_the_longer_of_a_file_and_a_typed_text(folder, save, file, typed, expected):
    save("Ana_7_assignsubmission_file/a.txt", file)
    path = folder(f'Identifier,Full name,Online text\nParticipant 7,Ana,"{typed}"')
    assert essays(path) == [expected or (typed, "several_files")]


@dataclasses.dataclass(frozen=True)
class Student:
    first: str
    last: str
    id: int
    owner: str  # Their group, or a word that is theirs alone.
    owner_id: int

    @property
    def name(self):
        return f"{self.first} {self.last}"

    @property
    def essay(self):
        return f"The essay of {self.owner}."


def moodle_row(s):
    return {"Identifier": f"Participant {s.id}", "Full name": s.name}


# For each way to hand in: a student's file, their row, and the column that joins the two.
WAYS = {
    "file names": (lambda s: f"{s.id}.txt", lambda s: {"script": f"{s.id}.txt"}, "script"),
    "numbers": (lambda s: f"{s.id}.txt", lambda s: {"student_id": s.id}, "student_id"),
    "names": (lambda s: f"{s.owner}/{s.name}.txt", lambda s: {"name": s.name}, "name"),
    "moodle": (
        lambda s: f"{s.name}_{s.id}_assignsubmission_file/Essay.txt",
        moodle_row,
        "Identifier",
    ),
    "moodle by name": (
        lambda s: f"{s.name}_{s.id}_assignsubmission_file/Essay.txt",
        lambda s: {"Full name": s.name},
        "Full name",
    ),
    "moodle groups": (
        lambda s: f"{s.owner}_{s.owner_id}_assignsubmission_file/Essay.txt",
        lambda s: moodle_row(s) | {"Group": s.owner},
        "Group",
    ),
    "canvas": (
        lambda s: f"{s.last}{s.first}_{5200 + s.id}_{770000 + s.id}_essay.txt".lower(),
        lambda s: {"Student": f"{s.last}, {s.first}", "ID": 5200 + s.id},
        "ID",
    ),
    "blackboard": (
        lambda s: f"Essay_1_s_{s.id}_attempt_2026-03-02-09-00-00_essay.txt",
        lambda s: {"Last Name": s.last, "First Name": s.first, "Username": f"s_{s.id}"},
        "Username",
    ),
    "brightspace": (
        lambda s: f"{s.id}-7300 - {s.name} - Mar 2, 2026 915 AM - essay.txt",
        lambda s: {"OrgDefinedId": s.id + 1, "Last Name": s.last, "First Name": s.first},
        "Last Name",
    ),
}
COUNTERS = {"No": 1, "": 0, "Unnamed: 0": 0, "row_id": 1}
NAMES = [(first, last) for first in ("Ana", "Bo", "Cy") for last in ("Diaz", "Li", "Roe")]


@st.composite
def classes(draw, way):
    """Students with small ids and few names, so that both collide, and those who handed in."""
    size = draw(st.integers(2, 7))
    ids, group_ids = (draw(st.permutations(range(1, 9))) for _ in range(2))
    owners = draw(st.lists(st.integers(0, 2), min_size=size, max_size=size))
    owners = owners if way == "moodle groups" else range(size)
    students = [
        Student(*draw(st.sampled_from(NAMES)), ids[n], f"team {owner}", group_ids[owner])
        for n, owner in enumerate(owners)
    ]
    senders = draw(st.sets(st.sampled_from([student.owner for student in students]), min_size=1))
    sent = [student for student in students if student.owner in senders]
    # Files that mostly start with one word are not taken for Canvas's.
    assume(way != "canvas" or 2 * len({student.name for student in sent}) > len(sent))
    return students, sent


@pytest.mark.parametrize("way", WAYS)
@settings(max_examples=30)
@given(data=st.data())
def test_a_student_gets_their_own_essay_or_the_reader_stops(tmp_path_factory, way, data):
    file_of, row_of, key = WAYS[way]
    students, senders = data.draw(classes(way))
    rows = [row_of(student) | {"email": f"{student.owner}@example.org"} for student in students]
    counters = data.draw(st.sets(st.sampled_from(list(COUNTERS))))
    for name in sorted(counters):
        for row, place in zip(rows, data.draw(st.permutations(range(len(rows)))), strict=True):
            row[name] = COUNTERS[name] + place
    writer = csv.DictWriter(sheet := io.StringIO(), data.draw(st.permutations(list(rows[0]))))
    writer.writeheader()
    writer.writerows(rows)
    base = tmp_path_factory.getbasetemp()
    (base / "class.csv").write_text(sheet.getvalue(), newline="")
    with zipfile.ZipFile(base / "class.zip", "w") as archive:
        for name, essay in {file_of(student): student.essay for student in senders}.items():
            archive.writestr(name, essay)
    source = [base / "class.zip", base / "class.csv"]

    try:
        read = essays(source)
    except Question as doubt:
        # It asks only where there is something to ask, and the answer settles it.
        assert counters and way not in ("file names", "moodle groups")
        assert key in doubt.choices
        read = essays(source, key)
    names = [student.name for student in students]
    for student, text in zip(students, read, strict=False):
        if text == NAMESAKE:
            assert names.count(student.name) > 1 and key in ("name", "Full name", "Last Name")
        elif student in senders:
            assert text == student.essay
        else:
            assert text in (NOTHING, None)
    assert len(read) >= len(students) and {student.essay for student in senders} <= set(read)
