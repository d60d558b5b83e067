"""Writes an Office equation as one line."""

import re

from ..package import Element, child, children, tag, value


def equation(element: Element | None) -> str:
    if element is None or tag(element).endswith("Pr") or tag(element) == "del":
        return ""

    def part(name: str, sign: str = "") -> str:
        text = equation(child(element, name))
        return sign + (text if re.fullmatch(r"[\d.,]+|\w|\(.*\)", text) else f"({text})") if text else ""

    match tag(element):
        case "t":
            return element.text or ""
        case "f":  # The brackets keep 2 and 3/8 from reading as 23/8.
            return f"({part('num')}/{part('den')})"
        case "sSup" | "sSub" | "sSubSup":
            return f"{part('e')}{part('sub', '_')}{part('sup', '^')} "
        case "sPre":
            return f"{part('sub', '_')}{part('sup', '^')} {part('e')}"
        case "rad":
            return f"{part('deg', ' ^')}√{part('e')} "
        case "nary":
            return f"{value(element, 'naryPr', 'chr', default='∫')}{part('sub', '_')}{part('sup', '^')} {part('e')}"
        case "limLow" | "limUpp":
            return f"{part('e')}{part('lim', '_' if tag(element) == 'limLow' else '^')} "
        case "func":
            return f"{equation(child(element, 'fName'))} {part('e')}"
        case "d":
            signs = (("begChr", "("), ("sepChr", "|"), ("endChr", ")"))
            opening, between, closing = (value(element, "dPr", name, default=usual) for name, usual in signs)
            return opening + between.join(map(equation, children(element, "e"))) + closing
        case "m" | "eqArr" | "oMathPara":
            return "; ".join(filter(None, map(equation, children(element))))
        case "mr":
            return ", ".join(map(equation, children(element, "e")))
    return "".join(map(equation, children(element)))
