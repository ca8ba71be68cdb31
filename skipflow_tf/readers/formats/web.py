"""Reads HTML: a saved page, an editor's cell, or a table that a site calls a spreadsheet."""

import re
from typing import Any

import lxml.etree
import lxml.html.defs

from skipflow_tf.readers.cells import ReadText, advised
from skipflow_tf.readers.formats import SMALLEST_POINTS, Look, Page
from skipflow_tf.readers.grid import Record
from skipflow_tf.readers.names import word_set

_BLOCKS = word_set(
    "p div br hr li ul ol dl dt dd h1 h2 h3 h4 h5 h6 blockquote pre table tr td th caption",
    "section article header footer main aside figure figcaption address center",
)
_NOT_TEXT = word_set("head title script style template noscript select button del")
_EMBEDDED = word_set("iframe object embed video audio")
_OTHER_TAGS = word_set(  # Those that lxml does not list.
    "main template picture bdi nobr xml path g annotation semantics",
    "mi mn mo mrow mfrac msup msub msubsup msqrt mroot mtext mspace mstyle mtable mtr mtd",
)
_POINTS_IN = {"pt": 1, "px": 0.75, "em": 12, "rem": 12, "%": 0.12, "": 0.75}
_OPAQUE = re.compile(r"[a-z]+|#(\w{3}){1,2}|rgb\([\d ,]+\)", re.I)
_MOST_SPANNED = 100

_ATTRIBUTE = (
    r"""[\w:.-]+\s*=\s*(?:"[^"]*"|'[^']*'|[^\s<>"']*)|\w+-[\w-]+"""
    r"|hidden|nowrap|noshade|controls|open|reversed|checked|disabled|contenteditable"
    r"|allowfullscreen|download|autoplay|loop|muted"
)
_TAG_OR_STRAY = re.compile(
    rf"</?([a-z][\w:-]*+)(?:\s*+(?>{_ATTRIBUTE})){{0,60}}+\s*/?>"
    r"|<!--(?:(?!<!--).)*?-->|<[!?](?!--)[^<>]*>|<",
    re.I | re.S,
)

_Rules = dict[str, str]  # A style sheet's declarations for each `.class` and `#id`.


def read_html(html: str, by_rules_1: bool = False) -> ReadText:
    """Scorers with text rules 1 learnt from ruby, and from unseen text of any colour but white."""
    root, rules, is_whole = _parse(html)
    if not by_rules_1:
        lxml.etree.strip_elements(root, "rt", "rp", with_tail=False)
    return advised(_visible_text(root, rules, by_rules_1), content_lost=not is_whole)


def escape_strays(html: str) -> str:
    """A cell may mix tags with text that nobody escaped, where "a<b" would swallow what follows."""

    def escaped(found: re.Match) -> str:
        name = (found[1] or "").lower()
        is_known = name in lxml.html.defs.tags or name in _OTHER_TAGS or {":", "-"} & set(name)
        is_markup = is_known if name else found[0] != "<"
        return found[0] if is_markup else found[0].replace("<", "&lt;")

    return _TAG_OR_STRAY.sub(escaped, html)


def table_records(html: str) -> list[Record]:
    """The rows of the table that is nearly all of a page's text. Empty if there is none."""
    root, rules, _ = _parse(html)
    sizes = {each: len("".join(each.itertext())) for each in root.xpath("//table[not(.//table)]")}
    table = max(sizes, key=sizes.__getitem__, default=None)
    if table is None or sizes[table] < 0.7 * len(_visible_text(root, rules)):
        return []
    records: list[Record] = []
    spanning: dict[tuple[int, int], ReadText] = {}  # Merged cells, by the row and column covered.
    rows = list(table.iter("tr"))
    for number, row in enumerate(rows, 1):
        cells: list[str] = []
        for cell in [*row.iterchildren("td", "th"), None]:
            while (number, len(cells)) in spanning:
                cells.append(spanning.pop((number, len(cells))))
            if cell is not None:
                text = _visible_text(cell, rules)
                below = range(number + 1, number + _span(cell, "rowspan", len(rows)))
                spanning |= {(later, len(cells)): text for later in below}
                cells += [text, *[""] * (_span(cell, "colspan", _MOST_SPANNED) - 1)]
        records.append((number, cells))
    return records


def _span(cell: Any, name: str, most: int) -> int:
    span = cell.get(name, "")
    return min(int(span[:9]), most) if span.isdecimal() else 1


def _parse(html: str) -> tuple[Any, _Rules, bool]:
    """The page's root, its style sheet, and whether the parser reached its end."""
    parser = lxml.etree.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    root = lxml.etree.fromstring(html.encode("utf-8", "replace") or b" ", parser)
    root = lxml.etree.Element("html") if root is None else root
    rules: _Rules = {}
    sheet = re.sub(
        r"/\*.*?(\*/|$)|<!--|-->", "", " ".join(root.xpath("//style/text()")), flags=re.S
    )
    for rule in re.sub(r"@[^{};@]*\{([^{}]*\{[^{}]*\})+\s*\}", "", sheet).split("}"):
        selectors, _, declarations = rule.partition("{")
        for selector in selectors.split(","):
            if simple := re.fullmatch(r"\w*([.#][\w-]+)|(body)", selector.strip()):
                key = simple[1] or simple[2]
                rules[key] = f"{rules.get(key, '')};{declarations}"
    return root, rules, not parser.error_log.filter_from_fatals()


def _visible_text(root: Any, rules: _Rules, any_ink: bool = False) -> ReadText:
    page, looks, preformatted = Page(), [Look()], 0
    walk = lxml.etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        if element.tag in _BLOCKS:
            page.pieces.append("\n")
        if element.tag == "pre":
            preformatted += 1 if event == "start" else -1
        if event == "end":
            looks.pop()
            text = None if element is root else element.tail
        else:
            looks.append(_look(element, rules, looks[-1]))
            text = element.text
            page.has_picture |= element.tag == "img"
            if element.tag in _EMBEDDED or element.tag == "math" or _is_typed_in(element):
                page.advisories.add("content_lost")
            if element.tag in _NOT_TEXT | _EMBEDDED:
                walk.skip_subtree()
                continue
        look = looks[-1].but(ink="auto") if any_ink else looks[-1]
        page.write(text if preformatted else re.sub(r"\s+", " ", text or ""), look)
    lines = (" ".join(line.split()) for line in "".join(page.pieces).split("\n"))
    page.pieces = ["\n".join(filter(None, lines))]
    return page.text()


def _is_typed_in(element: Any) -> bool:
    is_box = element.tag == "input" and element.get("type", "text") == "text"
    return is_box and bool(element.get("value"))


def _look(element: Any, rules: _Rules, look: Look) -> Look:
    keys = [element.tag, *(f".{c}" for c in element.get("class", "").split())]
    keys.append(f"#{element.get('id')}")
    css = ";".join([*(rules.get(key, "") for key in keys), element.get("style", "")]).lower()
    style = {"color": element.get("color"), "background": element.get("bgcolor")}
    for declaration in css.replace("!important", "").split(";"):
        name, _, value = declaration.partition(":")
        style[name.strip()] = value.strip()
    if (
        element.get("hidden") is not None
        or style.get("display") == "none"
        or style.get("visibility") in ("hidden", "collapse")
        or re.fullmatch(r"0(\.0\d*)?", style.get("opacity") or "")
        or any(re.match(r"-\d{4}", style.get(s) or "") for s in ("left", "top", "text-indent"))
        or style["color"] == "transparent"
    ):
        look = look.but(hidden=True)
    if size := re.fullmatch(r"(\d*\.?\d+)(pt|px|r?em|%|)", style.get("font-size") or ""):
        look = look.but(tiny=float(size[1]) * _POINTS_IN[size[2]] < SMALLEST_POINTS)
    if style["color"]:
        look = look.but(white=_is_white(style["color"]), ink=style["color"])
    for fill in filter(None, map(style.get, ("background", "background-color"))):
        if _is_shade(fill):  # A picture or a tint may be of any colour, so it is taken for grey.
            look = look.but(shaded=True).on(fill if _OPAQUE.fullmatch(fill) else "", "grey")
        elif _is_white(fill):
            look = look.on(fill)
    return look


def _is_white(colour: str) -> bool:
    """Whether a colour, by name, in hex or as rgb(), is white or too pale to tell from it."""
    colour = colour.strip().lower().removeprefix("#")
    try:
        if colour.startswith("rgb"):
            parts = colour.partition("(")[2].strip(") ").replace(",", " ").split()
            return min(map(float, parts[:3])) >= 240
        return min(bytes.fromhex(colour if len(colour) != 3 else "0".join([*colour, ""]))) >= 240
    except ValueError:
        return colour == "white"


def _is_shade(colour: str) -> bool:
    blanks = ("", "auto", "none", "transparent", "inherit", "initial")
    return colour.strip().lower() not in blanks and not _is_white(colour)
