"""A browser at the console of the node that browser_test.cc has started."""

import itertools
import json
import os
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = int(os.environ.get("PAGE_PATIENCE_MS", 60_000))
expect.set_options(timeout=PATIENCE_MS)
NUMBERS = itertools.count()


class Node:
    """Does to the node what an operator would, by the CLI."""

    url = f"http://{os.environ['NODE_HTTP']}/"
    pid = int(os.environ["NODE_PID"])

    def __init__(self):
        self.started = []

    def run(self, *words, text=""):
        command = [os.environ["BATON"], *map(str, words)]
        return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout

    def start(self, *words):
        self.started.append(subprocess.Popen([os.environ["BATON"], *words], stdout=subprocess.DEVNULL))

    def topic(self, records=(), partitions=1):
        name = f"topic-{next(NUMBERS)}"
        self.run("topic", "create", name, "-p", partitions, "-c", "retention.ms=-1")
        self.store(name, records)
        return name

    def store(self, topic, records):
        lines = "".join(json.dumps({"partition": 0} | record) + "\n" for record in records)
        self.run("produce", topic, "--format", "json", "--keep-partitions", text=lines)


@pytest.fixture
def node():
    node = Node()
    yield node
    for process in node.started:
        process.terminate()
        process.wait()


@pytest.fixture(scope="session")
def browser():
    flags = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def page(browser):
    """Fails the test if a script has thrown, or if the last page is wider than the window."""
    size = {"width": int(os.environ["PAGE_WIDTH"]), "height": 800}
    with browser.new_context(viewport=size, base_url=Node.url, timezone_id="UTC") as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert errors == []
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]


@pytest.fixture
def column(page):
    """The cells under a heading, in the section whose key is given."""
    return lambda section, heading: page.locator(f'section[data-key="{section}"] td[data-label="{heading}"]')
