"""A results file: one row for each finished cell."""

import csv
import dataclasses
import io
import json
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from skipflow_tf.errors import SkipFlowError
from skipflow_tf.readers import Row, cell_text, open_table, parse_number
from skipflow_tf.readers.cells import quoted
from skipflow_tf.readers.delimited import guard
from skipflow_tf.storage import files, migrate

from . import logger

Key = tuple[Any, ...]
# ASAP's and the sample's have numbers. A user's have names, or "" if there is just one.
Prompt = int | str

_CHECKSUM_DIGITS = 64
CHECKOUT = Path(__file__).parents[3]
COMMITTED = Path("experiments/results")  # In the checkout. Only --results ever writes there.


@dataclasses.dataclass(frozen=True)
class Record:
    model: str
    prompt: Prompt
    fold: int
    dev_qwk: float
    test_qwk: float | None  # None in a search.
    epochs: int
    best_epoch: str  # One number for each member of an ensemble, with spaces. Empty for EASE.
    seconds: float
    epoch_seconds: float | None
    parameters: int
    embedding_parameters: int  # The part of `parameters` that is word vectors.
    seed: int
    settings: dict[str, Any]
    data_source: str
    fold_source: str
    data_checksum: str
    prompt_checksum: str  # Of the task's text. Only EASE reads it.
    device: str
    commit: str
    notes: dict[str, str] = dataclasses.field(default_factory=dict)  # Columns that a user added.
    row: int = dataclasses.field(default=0, compare=False)
    source_checksum: str = ""  # Of the code of a user's own model.
    test_correlation: float | None = None  # These two are None in a search, and in older files.
    test_qwk_calibrated: float | None = None
    code_checksum: str = ""  # These two are empty in older files.
    inputs_checksum: str = ""
    train_essays: int | None = None  # These two are only for a user's essays, whose split may vary.
    test_essays: int | None = None
    vocabulary_size: int | None = None  # What a network really had. The setting is only a limit.
    # Whether it comes with the checkout, whose commit then stands in for those checksums.
    committed: bool = dataclasses.field(default=False, compare=False)

    def key(self, varied: Sequence[str] = ()) -> Key:
        place = self.prompt, self.fold, self.seed
        return key_of(self.model, *place, self.settings, varied, self.source_checksum)

    def __str__(self) -> str:
        return f"{self.model}, {place_of(self.prompt, self.fold, self.seed)}"

    @property
    def all_settings(self) -> dict[str, Any]:
        """With those that were added since it was trained, at the values that held then."""
        return migrate.with_added_settings(self.model, self.settings)

    @property
    def overflowed(self) -> bool:
        """Whether it ended sooner than its stopping rule allows, as overflow did up to 0.3.0.

        An overflow after its patience had run out does not show. Nor does one in an ensemble.
        """
        if not self.best_epoch.isdecimal() or "epochs" not in self.settings:
            return False
        limit = self.settings["epochs"]
        patience = self.settings.get("patience") or limit
        return self.epochs < min(limit, int(self.best_epoch) + patience)


def key_of(
    model: str,
    prompt: Prompt,
    fold: int,
    seed: int,
    settings: Mapping[str, Any],
    varied: Sequence[str],
    source: str = "",
) -> Key:
    """What tells two cells apart, in an experiment that varies the settings `varied`."""
    return (model, prompt, fold, seed, source, *(settings.get(name) for name in varied))


def place_of(prompt: Prompt, fold: int, seed: int = 0) -> str:
    """For a message."""
    place = f"fold {fold}" + f", seed {seed}" * bool(seed)
    if prompt == "":
        return place
    return f"prompt {quoted(prompt) if isinstance(prompt, str) else prompt}, {place}"


def read_records(path: Path, varied: Sequence[str] = ()) -> list[Record]:
    """The cells in `path`, which may have been saved by a spreadsheet. No file is no cells."""
    content = path.read_bytes() if path.exists() else b""
    if content.strip() in (b"", ",".join(_COLUMNS).encode()):
        return []
    table = open_table(path)
    names = {column: re.sub(r"[ -]", "_", column.strip().lower()) for column in table.columns}
    if absent := [name for name in _COLUMNS if name not in names.values()]:
        raise SkipFlowError(f"{path}: is not a sweep's results: it has no column {absent[0]}.")

    records: dict[Key, Record] = {}
    rows = [row for row in table if any(cell_text(cell).strip() for cell in row.cells.values())]
    unfinished_line = content.rpartition(b"\n")[2]
    added = [column for column, name in names.items() if name not in _COLUMNS | _OPTIONAL]
    is_in_checkout = path.resolve().parent == (CHECKOUT / COMMITTED).resolve()
    for row in rows:
        texts = {names[column]: cell_text(cell).strip() for column, cell in row.cells.items()}
        if row is rows[-1] and _is_cut_short(unfinished_line, texts):
            logger.warning(f"warning: {path}, row {row.number}: is cut short, and is left out.")
            continue
        record = _parse(path, row, texts, added)
        if is_in_checkout and not record.code_checksum:
            record = dataclasses.replace(record, committed=True)
        first = records.setdefault(record.key(varied), record)
        if first is not record:
            raise SkipFlowError(
                f"{path}, row {row.number}: has the model, prompt, fold and seed of row "
                f"{first.row}. Delete one of them, unless the file is another experiment's."
            )
    return list(records.values())


def write_records(path: Path, records: Sequence[Record]) -> None:
    """Replaces the file in one step, so neither a reader nor a kill ever sees half a row."""
    added = dict.fromkeys(column for record in records for column in record.notes)
    filled = (n for n in _OPTIONAL if any(getattr(r, n) not in (None, "") for r in records))
    columns = [*_COLUMNS, *filled]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(guard, [*columns, *added]))
    for record in records:
        row = {name: getattr(record, name) for name in columns}
        row["settings"] = json.dumps(record.settings, separators=(",", ":"))
        row["prompt"] = guard(str(record.prompt))
        writer.writerow([*row.values(), *(guard(record.notes.get(name, "")) for name in added)])
    files.write_text(path.resolve(), text.getvalue())


def _is_cut_short(line: bytes, texts: dict[str, str]) -> bool:
    """As a copy made onto a full disk is. An open quote can shift settings into the last column."""
    return bool(line) and (
        line.count(b'"') % 2 == 1
        or not texts["commit"]
        or '"' in texts["commit"]
        or len(texts.get("code_checksum", "")) not in (0, _CHECKSUM_DIGITS)
    )


def _parse(path: Path, row: Row, texts: dict[str, str], added: list[str]) -> Record:
    values, parsers = {}, _COLUMNS | _OPTIONAL
    if texts["data_source"].lower() == "own":
        parsers["prompt"] = str
    for name, parse in parsers.items():
        try:
            values[name] = parse(texts.get(name, ""))
        except ValueError as error:
            raise SkipFlowError(
                f"{path}, row {row.number}: {name} must be {error}, not {texts[name][:40]!r}. "
                "Correct it, or delete the row to train that cell again."
            ) from None
    notes = {column: text for column in added if (text := cell_text(row.cells[column]))}
    return Record(**values, notes=notes, row=row.number)


# Each column has a parser, whose ValueError says what the text has to be.


def _number(text: str) -> float:
    if (number := parse_number(text)) is None:
        raise ValueError("a number")
    return number


def _whole(text: str) -> int:
    grouped = re.fullmatch(r"[1-9]\d{0,2}([,.]\d{3})+", text)  # 220,251 as a spreadsheet shows it.
    number = parse_number(re.sub(r"[,.]", "", text) if grouped else text)
    if number is None or number < 0 or not number.is_integer():
        raise ValueError("a whole number")
    return int(number)


def _kappa(text: str) -> float:
    if not -1 <= (number := _number(text)) <= 1:
        raise ValueError("from -1 to 1")
    return number


def _settings(text: str) -> dict[str, Any]:
    try:
        settings = json.loads(text)
    except ValueError:
        settings = None
    if not isinstance(settings, dict) or any(isinstance(v, list | dict) for v in settings.values()):
        raise ValueError("a JSON object of settings")
    return settings


def _name(text: str) -> str:
    if not text:
        raise ValueError("a name")
    return text.lower()


def _model(text: str) -> str:
    if re.fullmatch(r"[\w.]+:\w+", text):  # A user's own. Only the name is read, never the module.
        return text
    if not re.fullmatch(r"\w+", text, re.ASCII):
        raise ValueError("a name such as lstm_mean")
    return text.lower()


def _one_of(*names: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text.lower() not in names:
            raise ValueError(" or ".join(names))
        return text.lower()

    return parse


def _optional(parse: Callable[[str], float]) -> Callable[[str], float | None]:
    return lambda text: parse(text) if text else None


_COLUMNS: dict[str, Callable[[str], Any]] = {
    "model": _model,
    "prompt": _whole,
    "fold": _whole,
    "dev_qwk": _kappa,
    "test_qwk": _optional(_kappa),
    "epochs": _whole,
    "best_epoch": lambda text: " ".join(str(_whole(epoch)) for epoch in text.split()),
    "seconds": _number,
    "epoch_seconds": _optional(_number),
    "parameters": _whole,
    "embedding_parameters": _whole,
    "seed": _whole,
    "settings": _settings,
    "data_source": _one_of("asap", "sample", "own"),
    "fold_source": _one_of("standard", "given", "seeded"),
    "data_checksum": _name,
    "prompt_checksum": str.lower,
    "device": _name,
    "commit": _name,
}
# A file has these only if one of its rows does.
_OPTIONAL: dict[str, Callable[[str], Any]] = {
    "test_correlation": _optional(_kappa),
    "test_qwk_calibrated": _optional(_kappa),
    "train_essays": _optional(_whole),
    "test_essays": _optional(_whole),
    "vocabulary_size": _optional(_whole),
    "source_checksum": str,
    "inputs_checksum": str.lower,
    "code_checksum": str.lower,
}
