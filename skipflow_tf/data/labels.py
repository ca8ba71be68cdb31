"""Ordered labels, such as CEFR levels, whose order needs no asking."""

from collections.abc import Collection

from skipflow_tf.data.tables import CellValue, cell_text, parse_number

# Lowest first. A label in brackets is a level only for those who use it.
_ORDERS = (
    "(A0), (Pre-A1), A1, A2, B1, B2, C1, C2",
    "(A0), (Pre-A1), A1, A1+, A2, A2+, B1, B1+, B2, B2+, C1, C1+, C2",
    "(U), (G), F, (E), D, C, B, A, (A*)",
    "F, (E), D-, D, D+, C-, C, C+, B-, B, B+, A-, A, A+",
    "(very low), low, (medium), (mid), high, (very high)",
    "fail, pass, merit, distinction",
    "below basic, basic, proficient, advanced",
    "beginner, (elementary), intermediate, (upper intermediate), advanced",
    "(very poor), poor, fair, good, (very good), excellent",
)


def label_key(cell: CellValue) -> str:
    """Equal for `b1` and ` B1`, and for the labels `2` and `2.0`."""
    number = parse_number(cell)
    text = cell_text(cell if number is None else number)
    return " ".join(text.replace("−", "-").replace("–", "-").casefold().split())


def is_known_label(cell: CellValue) -> bool:
    return bool(order_labels({label_key(cell)}))


def order_labels(keys: Collection[str]) -> tuple[str, ...]:
    """The levels from the lowest of `keys` to the highest; none if no known order has them all."""
    for order in _ORDERS:
        levels = [
            level.strip("()")
            for level in order.split(", ")
            if not level.startswith("(") or level.strip("()").casefold() in keys
        ]
        used = [rank for rank, level in enumerate(levels) if level.casefold() in keys]
        if used and len(used) == len(keys):
            return tuple(levels[used[0] : used[-1] + 1])
    return ()
