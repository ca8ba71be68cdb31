"""Groups files into submissions, by the names that learning platforms give them."""

import collections
import contextlib
import dataclasses
import datetime
import itertools
import logging
import os
import re
import statistics
from collections.abc import Callable, Sequence

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers.archives import Member
from skipflow_tf.readers.cells import advised, advisories_of
from skipflow_tf.readers.documents import read_document
from skipflow_tf.readers.names import TEXT_WORDS, name_words, word_set

# Ana Diaz_4101_assignsubmission_file_/Essay.pdf, or with no folder. The default group has no id.
_MOODLE = re.compile(r"(?:^|/)(?P<name>[^/]*?)(?:_(?P<id>\d+))?_assignsubmission_")
# diazana_LATE_4101_880123_Essay.pdf, where the second number is the file's own, or anon_aB3kQ_...
_CANVAS = re.compile(
    r"(?:^|/)(?:LATE_)?(?P<name>[^/_A-Z ]+)(?:_LATE|_late)?_(?P<id>\d+|(?<=anon_)[^\W_]{5})_"
    r"(?:(?P<upload>[1-9]\d{3,})_|(?P<page>text|link)\.html$)"
)
# Essay 1_adiaz_attempt_2026-03-02-09-00-00_Essay.pdf, and a receipt that ends with the time.
_BLACKBOARD = re.compile(
    r"(?:^|/)(?P<id>[^/]+_[^/]+?)_[^\W\d_]+_(?P<attempt>\d{4}(?:-\d\d){5})(?:_|(?P<receipt>\.txt$))"
)
# 41001-7300 - Ana Diaz - Mar 2, 2026 915 AM - Essay.pdf, or with a folder for each attempt.
_BRIGHTSPACE = re.compile(
    r"(?:^|/)(?P<id>\d+)-(?P<task>\d+) - (?P<name>[^/]+?) - (?P<attempt>[^/]*?\d{4}[^/]*?)(?: - |/)"
)
# Ana Diaz, or Diaz, Ana(adiaz): the name of a folder, or what starts a file's before " - ".
_PERSON = re.compile(r"(?P<name>[^\W\d_][^\d_()]*[ ,][^\d_()]*?) ?(?:\((?P<login>[^()]+)\))?")
_NO_NAME = word_set(
    *TEXT_WORDS,
    "essays submissions submitted files documents document untitled pasted assignment task work",
    "class period group set year term block section room late draft final copy new my",
)
_VERSION = re.compile(r"(?i)/(?:version|attempt) (\d+)/")
_PLATFORMS_NOTE = re.compile(r"(?i)/(timestamp|comments)\.txt$|/feedback( attachment|text\.)")
_MOST_FILES = 5  # In one student's folder.
_LONGEST_NOTE = 200  # In letters: "Please see the file" beside a file.
_TYPED_IN_RECEIPT = re.compile(r"^Submission Field:\s*(.*?)\s*^Comments:", re.S | re.M)

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, eq=False)
class Submission:
    """What one student, or one group, handed in."""

    id: str
    members: list[Member]
    student: str | None = None  # As a platform's file names have it. None for any other file.
    has_earlier_attempts: bool = False
    logins: tuple[str, ...] = ()  # What the platform's gradebook may have for the student's id.
    may_be_group: bool = False  # Moodle writes a group's name and id just as a student's.
    owner: str = ""  # For any other file, the person whom it or its folder is named for.

    def read(self, encoding: str | None, warn: Callable[[str], object]) -> tuple[str, str]:
        """The file that holds the longest text, and that text. Each fault goes to `warn`."""
        texts = {}
        for member in self.members:
            try:
                text = read_document(member.on_disk(), encoding, member.name)
                texts[member] = text if self.student is None else _students_part(member, text)
            except SkipFlowError as error:
                warn(str(error))
        failed = [member for member in self.members if member not in texts]
        if failed and not any(texts.values()):
            return str(failed[0].path), advised("", "unreadable")
        chosen = max(texts, key=lambda member: (len(letters(texts[member])), -len(member.name)))
        versions = {
            letters(text)
            for member, text in texts.items()
            if text and not (is_typed(member) and is_note(text, beside=texts[chosen]))
        }
        has_several = len(versions) > 1 or self.has_earlier_attempts
        is_lost = failed or any("content_lost" in advisories_of(t) for t in texts.values())
        text = advised(texts[chosen], several_files=has_several, content_lost=is_lost)
        return str(chosen.path), text


def platform_submissions(members: Sequence[Member]) -> tuple[list[Submission], list[Member]]:
    """One for each student whom the files' names identify, and the files that name nobody."""
    for pattern in (_MOODLE, _BLACKBOARD, _BRIGHTSPACE, _CANVAS):
        named = {m: found for m in members if (found := pattern.search(str(m.path)))}
        if named and (pattern is not _CANVAS or _is_canvas(named)):
            break
    else:
        return [], list(members)
    groups = collections.defaultdict(list)
    for member, found in named.items():  # Each folder above them is another assignment.
        above = found.string[: found.start()]
        task = "/".join(filter(None, [above, found.groupdict().get("task")]))
        groups[task, found["id"] or found["name"]].append(member)
    receipts = [member for member, found in named.items() if found.groupdict().get("receipt")]
    if receipts:
        logger.info("%d files are receipts, of which only a typed essay is read.", len(receipts))
    labels = [label for _, label in groups]
    starts = _username_starts(labels, receipts) if pattern is _BLACKBOARD else [0]
    counts = collections.Counter(labels)
    submissions = []
    for (task, label), own in groups.items():
        times = {member: _time(named[member].groupdict().get("attempt", "")) for member in own}
        last = max(times.values())
        latest = [member for member in own if times[member] == last]
        key = label[starts[0] :]
        submissions.append(
            Submission(
                key if counts[label] == 1 or not task else f"{task}/{key}",
                latest,
                student=named[own[0]].groupdict().get("name", key).replace("amp;", "&"),
                has_earlier_attempts=len(latest) < len(own),
                logins=() if pattern is _BRIGHTSPACE else tuple(label[at:] for at in starts),
                may_be_group=pattern is _MOODLE,
            )
        )
    return submissions, [member for member in members if member not in named]


def file_submissions(members: Sequence[Member]) -> list[Submission]:
    """One for each file, known by its path, with the suffix only where that is needed."""
    stems = collections.Counter(member.path.with_suffix("") for member in members)
    return [
        Submission(str(m.path if stems[stem := m.path.with_suffix("")] > 1 else stem), [m])
        for m in members
    ]


def named_submissions(members: Sequence[Member]) -> list[Submission]:
    """A file or a folder that is named for a student is that student's. Others stand alone.

    Names are sought where the paths part ways. Folders that mostly hold several essays are classes.
    """
    parts = {m: (*m.path.parent.parts, m.path.stem.partition(" - ")[0]) for m in members}
    level = len(os.path.commonprefix(list(parts.values())))
    if len(members) == 1:  # A late essay, whose path parts from no other.
        level = next((at for at, part in enumerate(parts[members[0]]) if is_name(part)), 0)
    held = collections.defaultdict(list)
    for member, path in parts.items():
        is_bare = path[level:] == (member.path.stem,)  # Such a file is known by that name anyway.
        person = _PERSON.fullmatch("".join(path[level : level + 1]))
        if person and is_name(person["name"]) and not is_bare:
            held[person["name"], person["login"]].append(member)
    found = []
    for (name, login), own in held.items():
        work = [member for member in own if not _PLATFORMS_NOTE.search(f"/{member.path}")]
        versions = {m: max(map(int, _VERSION.findall(f"/{m.path}")), default=0) for m in work}
        if latest := [member for member in work if versions[member] == max(versions.values())]:
            key, logins = login or name, (login,) if login else ()
            found.append(Submission(key, latest, None, latest != work, logins, owner=name))
    counts = [len(each.members) for each in found]
    are_few = 2 * sum(map(len, held.values())) <= len(members)
    if are_few or not counts or statistics.median(counts) > 1 or max(counts) > _MOST_FILES:
        return file_submissions(members)
    taken = {member for own in held.values() for member in own}
    return found + file_submissions([member for member in members if member not in taken])


def is_name(text: str) -> bool:
    """Whether it tells whose a file is, as `Essay 2` and `7` do not, and `4101` does."""
    words = [word for word in name_words(text) if word[2:] or not word.isdigit()]
    return bool(words) and (_NO_NAME.isdisjoint(words) or words[-1].isdigit())


def is_typed(member: Member) -> bool:
    return "_assignsubmission_onlinetext" in member.name


def is_note(text: str, beside: str) -> bool:
    return len(letters(text)) < min(_LONGEST_NOTE, len(letters(beside)) / 4)


def is_receipt(member: Member) -> bool:
    """Whether the platform wrote the file. A story called "The receipt" speaks of no submission."""
    if not re.search(r"receipt|^(manifest|index)$", member.path.stem, re.I):
        return False
    try:
        text = read_document(member.on_disk(), name=member.name)
    except SkipFlowError:
        return False
    return bool(re.search(r"submi(ssion|tted)|uploaded|confirmation", text[:300], re.I))


def letters(text: str) -> str:
    """What texts are compared by, since formats differ in spacing and some scripts have none."""
    return "".join(text.split())


def _is_canvas(named: dict[Member, re.Match[str]]) -> bool:
    """Not so for essay_2026_0302_ana.txt and its like, whose numbers are no one's own."""
    # The files in a student's zip share its number, and so do a group's copies of a file.
    files = {(f["upload"], f.string[f.end() :].partition("/")[0]): f for f in named.values()}
    uploads = [upload for upload, _ in files if upload]
    people = {(found["name"], found["id"]) for found in named.values()}
    names, ids = map(set, zip(*people, strict=True))
    if names == {"anon"}:
        return True
    senders = {found["id"] for found in files.values()}
    are_own = len(ids) == len(people) and len(set(uploads)) == len(uploads)
    return are_own and len(senders) < 2 * len(names) and (len(people) > 1 or len(named) == 1)


def _username_starts(labels: list[str], receipts: list[Member]) -> list[int]:
    """Where the username may start in `Essay_1_a_diaz`. A receipt opens with it in brackets."""
    title = os.path.commonprefix(labels)
    starts = [underscore.end() for underscore in re.finditer("_", title)] or [0]
    with contextlib.suppress(SkipFlowError):
        for receipt in receipts[:1]:
            opening = read_document(receipt.on_disk(), name=receipt.name).partition("\n")[0]
            return [at for at in starts if any(f"({x[at:]})" in opening for x in labels)] or starts
    return starts


def _time(attempt: str) -> str:
    """Text that sorts by time. Attempts whose dates cannot be read count as one."""
    padded = re.sub(r" (\d{3}( [AP]M)?)$", r" 0\1", attempt.replace(",", "").upper())
    for parts in itertools.product(("%b %d", "%B %d", "%d %b", "%d %B"), ("%I%M %p", "%H%M")):
        with contextlib.suppress(ValueError):
            return str(datetime.datetime.strptime(padded, " %Y ".join(parts)))
    return attempt if re.fullmatch(r"\d{4}(-\d\d){5}", attempt) else ""


def _students_part(member: Member, text: str) -> str:
    """Less what the platform wrote around an essay that was typed into its own editor."""
    path = str(member.path)
    if (found := _BLACKBOARD.search(path)) and found["receipt"]:
        if not (typed := _TYPED_IN_RECEIPT.search(text)):
            return ""
        return "" if typed[1].startswith("There is no student submission text") else typed[1]
    if (found := _CANVAS.search(path)) and found["page"]:
        if found["page"] == "link":
            raise SkipFlowError(f"{member.name}: is a link to a web page, which is not followed.")
        title, _, rest = text.partition("\n")
        if re.fullmatch(r".{1,255}: .{1,80}", title):  # The assignment and the student.
            return advised(rest, *advisories_of(text))
    return text
