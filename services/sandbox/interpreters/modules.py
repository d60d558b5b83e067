"""The modules that a flow's Python may import."""

# Pure Python, and dependencies of ours: their files are copied into the interpreter when it is built.
PACKAGES = {"json_repair": "json-repair", "yaml": "pyyaml"}

_COMMON = """
    __future__ abc array ast base64 binascii bisect calendar cmath codecs collections collections.abc colorsys
    contextlib copy csv dataclasses datetime decimal difflib enum fnmatch fractions functools graphlib gzip hashlib
    heapq hmac html html.entities html.parser io ipaddress itertools json keyword logging math mimetypes numbers
    operator os os.path pathlib posixpath pprint random re secrets shlex stat statistics string struct sys textwrap
    time tomllib traceback types typing unicodedata urllib urllib.parse uuid warnings xml xml.etree
    xml.etree.ElementTree zlib zoneinfo
"""
_RARE = """
    asyncio builtins configparser contextvars email email.header email.message email.mime email.mime.multipart
    email.mime.text email.parser email.policy email.utils errno gc http http.cookies inspect json.decoder json.encoder
    locale ntpath pickle plistlib queue quopri reprlib sqlite3 tarfile tokenize urllib.error weakref xml.dom
    xml.dom.minidom xml.parsers xml.parsers.expat xml.sax xml.sax.saxutils zipfile
"""
# These are imported once, when the interpreter is built. The others are compiled in each call that imports them.
PRELOADED = (*_COMMON.split(), *PACKAGES)
IMPORTABLE = frozenset((*PRELOADED, *_RARE.split()))
