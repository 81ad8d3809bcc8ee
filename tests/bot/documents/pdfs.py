"""Real PDFs, made on the spot."""

import io

from pypdf import PdfWriter
from pypdf.generic import ArrayObject, DecodedStreamObject, DictionaryObject, NameObject, NumberObject, TextStringObject


def names(**entries):
    return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})


def pdf(*pages, password=None):
    writer = PdfWriter()
    font = names(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in pages:
        page = writer.add_blank_page(612, 792)
        page[NameObject("/Resources")] = names(Font=names(F1=font))
        content = DecodedStreamObject()
        lines = " ".join(f"({line}) Tj T*" for line in text.splitlines())
        content.set_data(f"BT /F1 10 Tf 12 TL 40 750 Td {lines} ET".encode())
        page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-256")
    saved = io.BytesIO()
    writer.write(saved)
    return saved.getvalue()


def form():
    """One page whose answers are all in fields and notes."""
    writer = PdfWriter(clone_from=io.BytesIO(pdf("Next of kin")))
    widget, text = {"Subtype": NameObject("/Widget")}, TextStringObject
    annotations = [
        names(**widget, T=text("kin"), V=text("Åse Berg")),
        names(**widget, Parent=names(T=text("f2"), TU=text("Phone:"), V=text("555 0100"))),
        names(**widget, FT=NameObject("/Btn"), T=text("Vegan"), V=NameObject("/Off")),
        names(**widget, T=text("pin"), V=text("4711"), Ff=NumberObject(1 << 13)),
        names(Subtype=NameObject("/Text"), Contents=text("Ring after six.")),
    ]
    writer.pages[0][NameObject("/Annots")] = ArrayObject(annotations)
    writer.add_attachment("more.txt", b"more")
    saved = io.BytesIO()
    writer.write(saved)
    return saved.getvalue()
