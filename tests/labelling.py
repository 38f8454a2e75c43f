"""Drive `cubefold label` as a user does: the real command, and a real browser."""

import http.client
import json
import shutil
import subprocess
import sys
import time
from contextlib import closing
from urllib.parse import urlsplit

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
QUIET = ["--disable-gpu", "--disable-quic"]
"""Playwright turns off the browser's other background traffic itself."""

# In the page, since Playwright looks only twice a second once it has waited a little.
UNTIL_AT_REST = """async () => {
    const frame = () => new Promise(requestAnimationFrame), end = Date.now() + 120000;
    // Three frames in a row, so that the canvas has heard of the last change.
    for (let calm = 0; calm < 3; await frame()) {
        if (Date.now() > end) throw new Error("the page never came to rest");
        const isSaved = document.querySelector("#saving").textContent === "Saved";
        calm = isSaved && document.querySelector("#scene").ariaBusy === "false" ? calm + 1 : 0;
    }
}"""


def find_browser():
    return next(filter(None, map(shutil.which, BROWSERS)), None)


class Server:
    def __init__(self, *arguments):
        command = [sys.executable, "-m", "cubefold", *map(str, arguments), "--no-browser"]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.address = self.process.stdout.readline().strip()
        assert self.address, "the server did not start"
        self.url = urlsplit(self.address)

    def request(self, path, body=None, **headers):
        """The status and the content. A path that starts with / goes without the token."""
        path = path if path.startswith("/") else self.url.path + path
        with closing(http.client.HTTPConnection(self.url.netloc, timeout=120)) as link:
            data = None if body is None else json.dumps(body)
            link.request("GET" if body is None else "POST", path, data, headers)
            response = link.getresponse()
            return response.status, response.read()

    def ask(self, path, body=None):
        status, content = self.request(path, body)
        assert status == 200, content
        return json.loads(content)

    def edit(self, action, cube=0, **details):
        revision = self.ask(f"{cube}/state")["revision"]
        body = {"action": action, "id": str(time.time_ns()), "revision": revision} | details
        return self.ask(f"{cube}/edit", body)

    def wait_for(self, condition, cube=0):
        state, deadline = self.ask(f"{cube}/state"), time.monotonic() + 120
        while not condition(state):
            assert time.monotonic() < deadline, state
            state = self.ask(f"{cube}/state?known={state['stamp']}")
        return state

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


class Painter:
    """A page with the whole scene in view. Points are (x, y) in the scene's pixels."""

    def __init__(self, page, address, size):
        self.page, self.size = page, size
        page.goto(address)

    def rest(self):
        self.page.evaluate(UNTIL_AT_REST)

    def on_screen(self, x, y):
        box, (rows, columns) = self.page.locator("#scene").bounding_box(), self.size
        scale = 0.94 * min(box["width"] / columns, box["height"] / rows)
        return (
            box["x"] + box["width"] / 2 + (x - columns / 2) * scale,
            box["y"] + box["height"] / 2 + (y - rows / 2) * scale,
        )

    def add_class(self, name):
        self.page.click("#add")
        self.page.wait_for_selector("#classes input:focus")
        self.page.keyboard.insert_text(name)
        self.page.keyboard.press("Enter")
        self.page.wait_for_selector('#saving:text-is("Saved")')

    def drag(self, first, *others, lift=True):
        self.page.mouse.move(*self.on_screen(*first))
        self.page.mouse.down()
        for point in others:
            self.page.mouse.move(*self.on_screen(*point), steps=2)
        if lift:
            self.page.mouse.up()
