"""Makes small documents and archives."""

import io
import textwrap
import zipfile

import pytest


class Make:
    @staticmethod
    def zip(files):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return buffer.getvalue()

    def docx(self, body, styles="", **parts):
        """`body` is WordprocessingML, or the text of one paragraph."""
        body = body if "<" in body else f"<w:p><w:r><w:t>{body}</w:t></w:r></w:p>"
        links = "".join(f'<Relationship Id="{key}" Target="{key}.{key}"/>' for key in parts)
        return self.zip(
            {
                "word/document.xml": f'<w:document xmlns:w="w">{body}</w:document>',
                "word/styles.xml": f'<w:styles xmlns:w="w">{styles}</w:styles>',
                "word/_rels/document.xml.rels": f"<Relationships>{links}</Relationships>",
                **{f"word/{key}.{key}": content for key, content in parts.items()},
            }
        )

    @staticmethod
    def odt(text, **hidden):
        import odfdo

        document = odfdo.Document("text")
        document.body.clear()
        document.body.append(paragraph := odfdo.Paragraph(text))
        if hidden:
            style = odfdo.Style("text", name="gone")
            style.set_properties({key.replace("_", ":"): value for key, value in hidden.items()})
            document.insert_style(style, automatic=True)
            paragraph.append(odfdo.Span(" More words.", style="gone"))
        document.save(buffer := io.BytesIO())
        return buffer.getvalue()

    @staticmethod
    def pdf(*pages, extra="", trailer=""):
        """Each page's text is wrapped at 60 characters. `extra` is drawn on every page."""
        kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
        objects = [
            "<</Type/Catalog/Pages 2 0 R>>",
            f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        ]
        for text in pages:
            lines = [line for part in text.split("\n") for line in textwrap.wrap(part, 60)]
            shown = " ".join(f"({line}) '" for line in lines)
            stream = f"q BT /F 12 Tf 14 TL 72 720 Td {shown} ET Q {extra}"
            objects += [
                f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents {len(objects) + 2} 0 R"
                "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Courier>>>>>>>>",
                f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
            ]
        body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
        return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R{trailer}>>\n%%EOF".encode()

    def scan(self):
        return self.pdf("", extra="612 0 0 792 0 0 cm BI /W 2/H 1/BPC 8/CS/G ID az EI")

    def locked_pdf(self):
        key = f"<{'ab' * 32}>"
        return self.pdf("A", trailer=f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O{key}/U{key}>>")


@pytest.fixture
def make():
    return Make()


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
