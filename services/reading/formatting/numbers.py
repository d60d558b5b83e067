"""Writes a number that is not negative into one section of a format code."""

from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

from .codes import Token

_EXACT = Context(prec=800, rounding=ROUND_HALF_UP)


def general(number: Decimal) -> str:
    """Write a number in the General format, with all of its digits, though a narrow column would round them."""
    return f"{number.normalize(_EXACT):f}" if not number or -10 < number.adjusted() < 21 else f"{number:E}"


def written_number(number: Decimal, tokens: Sequence[Token]) -> str:
    kinds = [token.kind for token in tokens]
    number = _EXACT.scaleb(number, 2 * kinds.count("%"))
    if "digit" not in kinds:
        return "".join(general(number) if token.kind in ("general", "@") else token.text for token in tokens)
    if "exponent" in kinds:
        return _scientific(number, tokens, kinds.index("exponent"))
    slash = kinds.index("/") if "/" in kinds else 0
    if 0 < slash < len(kinds) - 1 and kinds[slash - 1] == "digit" and _is_denominator(tokens[slash + 1]):
        return _fraction(number, tokens, slash)
    return _decimal(number, tokens)


def _decimal(number: Decimal, tokens: Sequence[Token]) -> str:
    kept, is_grouped = list[Token](), False
    for at, token in enumerate(tokens):
        if token.kind != "," or not kept or kept[-1].kind not in ("digit", "."):
            kept.append(token)
        elif at + 1 < len(tokens) and tokens[at + 1].kind == "digit":
            is_grouped = True
        else:  # A comma after the digits counts in thousands.
            number = _EXACT.scaleb(number, -3)
    point = next((at for at, token in enumerate(kept) if token.kind == "."), len(kept))
    places = _digits_in(kept[point:])
    whole, _, decimals = f"{_rounded(number, places):f}".partition(".")
    ahead, needed = iter(decimals), len(decimals.rstrip("0"))
    after = ""
    for token in kept[point + 1 :]:
        if token.kind == "digit":
            digit, needed = next(ahead), needed - 1
            after += digit if needed >= 0 or token.text == "0" else ""
        else:
            after += token.text
    # A point with no places after it is text, as in 1. for a rank.
    has_point = point < len(kept) and (not places or after[:1].isdigit())
    return _whole(whole, kept[:point], is_grouped) + ("." if has_point else "") + after


def _whole(digits: str, tokens: Sequence[Token], is_grouped: bool = False) -> str:
    """Fill the places from the right. The first of them takes all that is left."""
    places = "".join(token.text for token in tokens if token.kind == "digit")
    left = list(digits.lstrip("0").zfill(len(places.lstrip("#?"))))
    if is_grouped:
        left = [f"{digit}," if at and at % 3 == 0 else digit for at, digit in enumerate(reversed(left))][::-1]
    pieces, count = [] if places else ["".join(left)], len(places)
    for token in reversed(tokens):
        if token.kind != "digit":
            pieces.append(token.text)
        elif count := count - 1:
            pieces.append(left.pop() if left else "")
        else:
            pieces.append("".join(left))
    return "".join(reversed(pieces))


def _scientific(number: Decimal, tokens: Sequence[Token], at: int) -> str:
    mantissa = tokens[:at]
    point = next((index for index, token in enumerate(mantissa) if token.kind == "."), at)
    step, places = max(_digits_in(mantissa[:point]), 1), _digits_in(mantissa[point:])
    exponent = number.adjusted() // step * step if number else 0
    if _rounded(number.scaleb(-exponent), places) >= 10**step:
        exponent += step
    sign = "-" if exponent < 0 else tokens[at].text[1].replace("-", "")
    power = _whole(str(abs(exponent)), tokens[at + 1 :]) or "0"
    return f"{_decimal(number.scaleb(-exponent), mantissa)}{tokens[at].text[0]}{sign}{power}"


def _fraction(number: Decimal, tokens: Sequence[Token], slash: int) -> str:
    start, end = slash, slash + 1
    while start and tokens[start - 1].kind == "digit":
        start -= 1
    while end < len(tokens) and _is_denominator(tokens[end]):
        end += 1
    below = "".join(token.text for token in tokens[slash + 1 : end])
    if below.isdigit() and int(below):
        over, under = int(_rounded(number * int(below), 0)), int(below)
    else:
        over, under = Fraction(number).limit_denominator(10 ** min(len(below), 9) - 1).as_integer_ratio()
    before, after = tokens[:start], "".join(token.text for token in tokens[end:])
    if not _digits_in(before):
        return f"{''.join(token.text for token in before)}{over}/{under}{after}"
    whole, over = divmod(over, under)
    text = _decimal(Decimal(whole), before)
    return f"{text}{over}/{under}{after}" if over else f"{text.rstrip()}{'' if whole else '0'}{after}"


def _is_denominator(token: Token) -> bool:
    return token.kind == "digit" or token.text.isdigit()


def _digits_in(tokens: Sequence[Token]) -> int:
    return sum(token.kind == "digit" for token in tokens)


def _rounded(number: Decimal, places: int) -> Decimal:
    return _EXACT.quantize(number, Decimal(1).scaleb(-places))
