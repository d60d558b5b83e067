"""Writes the numbers of list items and notes, in the styles that contracts refer to them by."""

_ROMAN = {1000: "M", 900: "CM", 500: "D", 400: "CD", 100: "C", 90: "XC", 50: "L", 40: "XL", 10: "X", 9: "IX", 5: "V"}
_ROMAN |= {4: "IV", 1: "I"}
_CHINESE = "〇一二三四五六七八九"


def numeral(number: int, style: str) -> str:
    """Write a number in a style, named by how it writes one: 1, 01, a, A, i, I, 1st or 一. Others give digits."""
    if not style:
        return ""
    if not 0 < number < 4000:
        return str(number)
    match style[:3].rstrip(", "):
        case "a" | "A":
            return chr(ord(style) + (number - 1) % 26) * ((number - 1) // 26 + 1)
        case "i" | "I":
            return _roman(number) if style == "I" else _roman(number).lower()
        case "01":
            return f"{number:02}"
        case "1st":
            ending = "th" if 10 < number % 100 < 14 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
            return f"{number}{ending}"
        case _ if style.startswith("一") and number < 100:
            tens, ones = divmod(number, 10)
            return (f"{_CHINESE[tens]}十".removeprefix("一") if tens else "") + (_CHINESE[ones] if ones else "")
    return str(number)


def _roman(number: int) -> str:
    text = ""
    for value, letters in _ROMAN.items():
        count, number = divmod(number, value)
        text += letters * count
    return text
