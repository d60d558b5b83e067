"""Every figure of docs/measurements.md, with all sides in one go.

    uv run --group peers python benchmarks/performance [TOPIC ...]

Each side runs in a process of its own, in turn, and a figure is the median of the rounds. It needs Linux.
"""

import sys

import rows

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - rows.TOPICS.keys():
        sys.exit(f"There is no topic {unknown.pop()}. Choose from: {', '.join(rows.TOPICS)}.")
    for topic in sys.argv[1:] or rows.TOPICS:
        print(f"== {topic}", *rows.TOPICS[topic](), sep="\n   ", flush=True)
