"""Runs the manual: its specs check, its commands succeed, and its links lead somewhere.

A page's commands run in order, in one folder that has the files which pages take for granted.
A `text` block is output, and each of its lines must be among those of the commands before it.
"""

import os
import random
import re
import shlex
import shutil
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMAND = os.environ["SPARTILE_COMMAND"]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def furnish(folder):
    draw = random.Random(1)
    entries = [f"{1 + n % 200} {draw.randint(1, 200)} {draw.random()}\n" for n in range(2000)]
    banner = "%%MatrixMarket matrix coordinate real general\n200 200 2000\n"
    (folder / "my.mtx").write_text(banner + "".join(entries))
    (folder / "scan.bin").write_bytes(struct.pack("2000f", *(draw.random() for _ in range(2000))))
    (folder / "docs").mkdir()
    shutil.copy(ROOT / "specs/gcn.spt", folder)


def commands_in(block):
    for line in block.replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        if words == ["make", "demo"]:
            recipe = re.search(r"^demo:.*\n\t(.*)", (ROOT / "Makefile").read_text(), re.MULTILINE)
            words = shlex.split(recipe[1])
        if words and words[0] in ("spartile", "build/bin/spartile"):
            yield words[1:]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Manual(unittest.TestCase):
    def spartile(self, folder, words):
        # The pages show the simulator, whatever this machine has.
        environment = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
        done = subprocess.run(
            [COMMAND, *words], cwd=folder, env=environment, capture_output=True, text=True
        )
        self.assertEqual(done.returncode, 0, f"spartile {shlex.join(words)}\n{done.stderr}")
        return done.stdout.splitlines()

    def follow(self, page, folder):
        followed = 0
        printed = []
        for language, block in FENCE.findall(page.read_text()):
            if re.search(r"^op \w+[<(]", block, re.MULTILINE) and not language:
                (folder / "page.spt").write_text(block)
                self.spartile(folder, ["check", "page.spt"])
                followed += 1
            for words in commands_in(block if language == "sh" else ""):
                printed += self.spartile(folder, words)
                followed += 1
            for line in block.splitlines() if language == "text" else []:
                self.assertIn(line, printed)
        return followed

    def test_specs_and_commands(self):
        followed = 0
        for page in PAGES:
            if page.name == "tutorial.md":  # tutorial.py follows it.
                continue
            with self.subTest(page.name), tempfile.TemporaryDirectory() as folder:
                furnish(Path(folder))
                followed += self.follow(page, Path(folder))
        self.assertGreater(followed, len(PAGES))

    def test_links(self):
        for page in PAGES:
            for path, anchor in re.findall(
                r"\]\(([^)#]*)#?([^)]*)\)", FENCE.sub("", page.read_text())
            ):
                with self.subTest(page=page.name, link=f"{path}#{anchor}"):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors_of(target))

    def test_the_readme_lists_every_page(self):
        for page in PAGES[1:]:
            self.assertIn(f"({page.relative_to(ROOT)})", PAGES[0].read_text())


if __name__ == "__main__":
    unittest.main()
