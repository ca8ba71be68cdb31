"""Groups files into submissions, by the names that learning platforms give them."""

import collections
import dataclasses
import logging
import os
import re
from collections.abc import Sequence

from skipflow_tf.data.tables.documents import read_document
from skipflow_tf.data.tables.read_text import advised, advisories_of
from skipflow_tf.data.tables.unpacking import Member
from skipflow_tf.errors import SkipFlowError

# Ana Diaz_4101_assignsubmission_file_/Essay.pdf, or with no folder.
_MOODLE = re.compile(r"(?:^|/)(?P<name>[^/]*?)_(?P<id>\d+)_assignsubmission_")
# diazana_LATE_4101_880123_Essay.pdf, where the second number is the file's own.
_CANVAS = re.compile(
    r"(?:^|/)(?P<name>[^/_A-Z\d ]+)(?:_LATE|_late)?_(?P<id>\d+)_"
    r"(?:(?P<upload>\d{4,})_|(?P<page>text|link)\.html$)"
)
# Essay 1_adiaz_attempt_2026-03-02-09-00-00_Essay.pdf, and a receipt that ends with the time.
_BLACKBOARD = re.compile(
    r"(?:^|/)(?P<id>[^/]+_[^/]+?)_[^\W\d_]+_(?P<attempt>\d{4}(?:-\d\d){5})(?:_|(?P<receipt>\.txt$))"
)
_TYPED_IN_RECEIPT = re.compile(r"^Submission Field:\s*(.*?)\s*^Comments:", re.S | re.M)

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, eq=False)
class Submission:
    id: str
    members: list[Member]
    student: str | None = None  # As a platform's file names have it. None for any other file.
    has_earlier_attempts: bool = False

    def read(self, encoding: str | None, faults: set[str]) -> tuple[str, str]:
        """The file that holds the most words, and its text. New faults are warned of."""
        texts = {}
        for member in self.members:
            try:
                text = read_document(member.on_disk(), encoding, member.name)
                texts[member] = text if self.student is None else _students_part(member, text)
            except SkipFlowError as error:
                if str(error) not in faults:
                    faults.add(str(error))
                    logger.warning("warning: %s", str(error))
        failed = [member for member in self.members if member not in texts]
        if failed and not any(texts.values()):
            return str(failed[0].path), advised("", "unreadable")
        chosen = max(texts, key=lambda member: (len(texts[member].split()), -len(member.name)))
        versions = {"".join(text.split()) for text in texts.values() if text}
        advisories = ["several_files"] * (len(versions) > 1 or self.has_earlier_attempts)
        is_lost = failed or any("content_lost" in advisories_of(t) for t in texts.values())
        return str(chosen.path), advised(
            texts[chosen], *advisories, *["content_lost"] * bool(is_lost)
        )


def file_submissions(members: Sequence[Member]) -> list[Submission]:
    """One for each file, known by its path, with the suffix only where that is needed."""
    stems = collections.Counter(member.path.with_suffix("") for member in members)
    return [
        Submission(str(m.path if stems[stem := m.path.with_suffix("")] > 1 else stem), [m])
        for m in members
    ]


def platform_submissions(members: Sequence[Member]) -> tuple[list[Submission], list[Member]]:
    """One for each student whom the files' names identify, and the files that name nobody."""
    for pattern in (_MOODLE, _BLACKBOARD, _CANVAS):
        named = {m: found for m in members if (found := pattern.search(str(m.path)))}
        if named and (pattern is not _CANVAS or _is_canvas(named)):
            break
    else:
        return [], list(members)
    # Blackboard puts the assignment's name first.
    task = os.path.commonprefix([found["id"] for found in named.values()]).rfind("_") + 1
    groups = collections.defaultdict(list)
    for member, found in named.items():  # Each folder above them is another assignment.
        groups[found.string[: found.start()], found["id"][task:]].append(member)
    if receipts := sum(bool(found.groupdict().get("receipt")) for found in named.values()):
        logger.info("%d files are receipts, of which only a typed submission is read.", receipts)
    counts = collections.Counter(key for _, key in groups)
    submissions = []
    for (folder, key), own in groups.items():
        attempts = {member: named[member].groupdict().get("attempt", "") for member in own}
        latest = [member for member in own if attempts[member] == max(attempts.values())]
        student = named[own[0]].groupdict().get("name", key)
        key = key if counts[key] == 1 or not folder else f"{folder}/{key}"
        submissions.append(Submission(key, latest, student, len(latest) < len(own)))
    return submissions, [member for member in members if member not in named]


def is_receipt(member: Member) -> bool:
    """Whether the platform wrote the file. A story called "The receipt" speaks of no submission."""
    if not re.search(r"receipt|^(manifest|index)$", member.path.stem, re.I):
        return False
    try:
        text = read_document(member.on_disk(), name=member.name)
    except SkipFlowError:
        return False
    return bool(re.search(r"submi(ssion|tted)|uploaded|confirmation", text[:300], re.I))


def _is_canvas(named: dict[Member, re.Match[str]]) -> bool:
    """Not so for essay_2026_0302_ana.txt and its like, whose numbers are no one's own."""
    # The files in a student's zip share its number.
    files = {re.sub(r"(?i)\.zip/.*", "", f.string[f.start("name") :]): f for f in named.values()}
    uploads = [found["upload"] for found in files.values() if found["upload"]]
    people = {(found["name"], found["id"]) for found in named.values()}
    names, ids = map(set, zip(*people, strict=True))
    are_own = len(ids) == len(people) < 2 * len(names) and len(set(uploads)) == len(uploads)
    return are_own and (len(people) > 1 or len(named) == 1)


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
        if re.fullmatch(r".{1,150}: [^.!?]{1,60}", title):  # The assignment and the student.
            return advised(rest, *advisories_of(text))
    return text
