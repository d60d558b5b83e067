"""LibreOffice as the judge of what a file shows. It prints the file, and Poppler tells the words on the paper."""

import re
import subprocess
import unicodedata
from collections import Counter

from lxml import etree

_TOKEN = re.compile(r"\d+(?:[.,:/-]\d+)*|[^\W\d_]+|[-+±%$€£¥°≤<(*|]")
_SAME = str.maketrans({"\u2010": "-", "\u2011": "-", "\u2212": "-", "\u00ad": None, "\u2044": "/"})


def converted(folder, kind, *paths):
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", kind, "--outdir", folder / kind, *paths]
    subprocess.run(command, check=True, capture_output=True, env={"LANG": "en_US.UTF-8", "PATH": "/usr/bin:/bin"})
    return [folder / kind / f"{path.stem}.{kind}" for path in paths]


def printed_lines(pdf, *, whole=False):
    """Poppler ends a word where the size or the baseline changes, so a raised mark is a word of its own.

    It also ends a line at a wide gap, unless the lines are asked for `whole`.
    """
    if whole:
        page = subprocess.run(["pdftotext", "-layout", pdf, "-"], check=True, capture_output=True).stdout
        return page.decode().splitlines()
    page = subprocess.run(["pdftotext", "-bbox-layout", pdf, "-"], check=True, capture_output=True).stdout
    lines = etree.fromstring(page, etree.XMLParser(recover=True)).iter("{*}line")
    return [" ".join(word.text or "" for word in line) for line in lines]


def tokens(text):
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).translate(_SAME))


def missing(lines, text):
    """Return the printed lines that have a word, number or sign which the text lacks, or has less often."""
    left, lacking = Counter(tokens(text)), []
    for line in lines:
        wanted = Counter(tokens(line))
        if wanted - left:
            lacking.append(f"{line}: {' '.join(wanted - left)}")
        left -= wanted
    return lacking
