"""The forms in which an essay arrives from an editor, a template or a student's own habits."""

import html


def _in_paragraphs(text):
    return "<p>" + html.escape(text).replace(". ", ".</p><p>") + "</p>"


FORMS = {
    "plain": str,
    "paragraphs": _in_paragraphs,
    "line_breaks": lambda text: text.replace(". ", ".<br>"),
    "entities": lambda text: text.replace(". ", ".&nbsp;") + " That&#39;s all.",
    "escaped_twice": lambda text: _in_paragraphs(f"{text} Salt &amp; pepper."),
    "hidden": lambda text: f'<p>{text}</p><p style="display:none">{text[::-1]}</p>',
    "less_than": lambda text: f"Some say that a<b. {text}<br>That is my view.",
    "name_label": lambda text: f"Name: Ana Diaz\nClass: 9B\n\n{text}",
    "name_and_date": lambda text: f"Ana Diaz\nEnglish 101\n2 March 2026\n\n{text}",
    "two_headings": lambda text: "Name: Ana Diaz\n" + "Class: 9B\n" * 6 + f"Name: Bo Lee\n{text}",
    "placeholder": lambda text: f"Click or tap here to enter text. {text}",
    "invisible": lambda text: text.replace("e", "e\u00ad").replace("'", "’"),
}
