# SPDX-License-Identifier: GPL-2.0
"""pages.py OUT PAGE...: parse each page, and fail if docutils warns.

Writes its text, includes and all, to OUT/NAME, and prints "PAGE TARGET" for each link.
"""
import re
import sys
from pathlib import Path

from docutils import core, nodes


def abi_as_rest(text):
    """An ABI file is fields, of which the descriptions are reST."""
    entry = r"What:\t\t/\S+\nDescription:\t.*\n(\t\t.*\n|\n)*"
    if not re.fullmatch(f"({entry})+", text):
        sys.exit("an entry is not What: and then Description:")
    return re.sub(r"^What:\t\t(.*)\nDescription:\t|^\t\t", lambda m: f"{m[1]}\n\n" if m[1] else "",
                  text, flags=re.M)


for page in map(Path, sys.argv[2:]):
    text = page.read_text()
    tree = core.publish_doctree(text if page.suffix else abi_as_rest(text), str(page),
                                settings_overrides={"halt_level": 2})
    Path(sys.argv[1], page.name).write_text(tree.astext())
    for link in tree.findall(nodes.reference):
        if "refuri" in link and ":" not in link["refuri"]:
            print(page, link["refuri"])
    for image in tree.findall(nodes.image):
        print(page, image["uri"])
