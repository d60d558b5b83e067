"""Decodes the fonts that draw a sign in place of a letter: in Symbol, m is μ."""

from .contents import Omissions

_FROM_SPACE = " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼"
_FROM_EURO = "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…|—↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑"
_FONTS = {
    "symbol": dict(enumerate(_FROM_SPACE, 0x20)) | dict(enumerate(_FROM_EURO, 0xA0)) | {0xF1: "⟩", 0xF2: "∫"},
    "wingdings": dict(zip(b" (*JKLlmnopqrx", " ☎✉☺😐☹●○■☐☐☐☐☒", strict=True))
    | dict(zip(b"\x9f\xa1\xa7\xa8\xab\xd8\xdf\xe0\xe1\xe2\xe7\xe8\xfb\xfc\xfd\xfe", "•○▪☐★➢←→↑↓←→✗✓☒☑", strict=True)),
    "wingdings 2": dict(zip(b" *OPQRST\xa3", " ☐✗✓☒☑☒☒☐", strict=True)),
    "wingdings 3": dict(zip(b" pq", " ▲▼", strict=True)),
    "webdings": dict(zip(b" acr", " ✓☐✗", strict=True)),
}
# Office keeps such a font's signs in the private range, at this offset.
_PRIVATE = 0xF000


def is_symbol_font(font: str) -> bool:
    return font.lower() in _FONTS


def as_drawn(text: str, font: str, omissions: Omissions, *, private_only: bool = False) -> str:
    """Return the signs that the font draws for the text. One that is not known becomes U+FFFD, and is counted."""
    if (signs := _FONTS.get(font.lower())) is None:
        return text

    def sign(letter: str) -> str:
        code = ord(letter) - _PRIVATE
        if not 0x20 <= code <= 0xFF:
            code = ord(letter)
            if private_only or not 0x20 <= code <= 0xFF:
                return letter
        omissions["symbol"] += code not in signs
        return signs.get(code, "\ufffd")

    return "".join(map(sign, text))
