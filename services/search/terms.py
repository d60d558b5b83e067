"""Splits text into search terms. FTS5 does not split Chinese or Japanese, so those become characters and pairs."""

import re
import unicodedata

_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002ffff"
_RUN = re.compile(rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]+)")
# Nearly every statement or question has these words. In a small memory, rarity alone would not discount them.
_EMPTY_WORDS = frozenset(
    """a about am an and any are as at be been but by can could d did do does for from had has have he her his
    how i if in is it its ll m me mine my of on or our please re remind s she so t tell that the their them there
    they this to us ve was we were what when where which who whom whose why will with would you your
    我 你 他 她 它 们 的 了 是 在 有 吗 呢 吧 啊 什 么 哪 里 谁 和 个 这 那 我的 什么 哪里 我们 是什""".split()  # noqa: SIM905
)


def terms(text: str) -> list[str]:
    found = []
    for unspaced, word in _RUN.findall(unicodedata.normalize("NFKC", text).casefold()):
        found += [word] if word else [*unspaced, *(unspaced[i : i + 2] for i in range(len(unspaced) - 1))]
    return [term for term in found if term not in _EMPTY_WORDS]
