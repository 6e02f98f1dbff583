"""Chromium and Firefox behind one face, by WebDriver BiDi, which needs only Debian's packages."""

import base64
import json
import os
import re
import shutil
import subprocess
import time
from contextlib import ExitStack, contextmanager
from itertools import count
from urllib.request import ProxyHandler, Request, build_opener

from websockets.sync.client import connect

PROGRAMS = {"chromium": ["chromium", "chromedriver"], "firefox": ["firefox-esr"]}
KEYS = {
    "Backspace": "\ue003",
    "Tab": "\ue004",
    "Enter": "\ue007",
    "Shift": "\ue008",
    "Control": "\ue009",
    "Escape": "\ue00c",
    "Home": "\ue011",
    "ArrowLeft": "\ue012",
    "ArrowUp": "\ue013",
    "ArrowRight": "\ue014",
    "ArrowDown": "\ue015",
}
PATIENCE = 60

CHROMIUM_ARGUMENTS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-smooth-scrolling",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]
# Remote control turns off updates, telemetry and the like. With no DNS, nothing else gets out.
FIREFOX_SETTINGS = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
    "general.smoothScroll": False,
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
    "fission.autostart": False,
    "dom.ipc.processPrelaunch.enabled": False,
}


def missing_programs(name):
    return [program for program in PROGRAMS[name] if not shutil.which(program)]


def until(condition):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.03)
    return value


@contextmanager
def _running(command, log, announcement):
    """Run a program, and give the loopback port that it says it listens on."""
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output)
    try:
        yield until(lambda: re.search(announcement, log.read_text()))[1]
    finally:
        process.terminate()
        process.wait()


@contextmanager
def launch(name, folder):
    """A `Browser` that keeps its profile and downloads in this folder."""
    (downloads := folder / "downloads").mkdir()
    (profile := folder / "profile").mkdir()
    start = _start_chromium if name == "chromium" else _start_firefox
    with ExitStack() as stack:
        address = start(stack, profile, downloads)
        socket = stack.enter_context(connect(address, proxy=None, max_size=None))
        yield Browser(socket, downloads, has_session=name == "chromium")


def _start_chromium(stack, profile, downloads):
    running = _running(
        ["chromedriver", "--port=0"], profile.with_suffix(".log"), r"y on port (\d+)"
    )
    url, opener = (
        f"http://127.0.0.1:{stack.enter_context(running)}/session",
        build_opener(ProxyHandler({})),
    )
    options = {
        "binary": shutil.which("chromium"),
        "args": [*CHROMIUM_ARGUMENTS, f"--user-data-dir={profile}"],
        "prefs": {
            "download.default_directory": str(downloads),
            "profile.default_content_setting_values.automatic_downloads": 1,
        },
    }
    wanted = {
        "capabilities": {"alwaysMatch": {"webSocketUrl": True, "goog:chromeOptions": options}}
    }
    with opener.open(url, json.dumps(wanted).encode()) as answer:
        session = json.load(answer)["value"]
    stack.callback(
        lambda: opener.open(Request(f"{url}/{session['sessionId']}", method="DELETE")).close()
    )
    return session["capabilities"]["webSocketUrl"]


def _start_firefox(stack, profile, downloads):
    settings = FIREFOX_SETTINGS | {"browser.download.dir": str(downloads)}
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in settings.items())
    (profile / "user.js").write_text("".join(lines))
    command = [
        "firefox-esr",
        "--headless",
        "--no-remote",
        "--profile",
        profile,
        "--remote-debugging-port=0",
    ]
    running = _running(command, profile.with_suffix(".log"), r"listening on ws://127.0.0.1:(\d+)")
    return f"ws://127.0.0.1:{stack.enter_context(running)}/session"


def _shown(selector):
    every = f"[...document.querySelectorAll({json.dumps(selector)})]"
    return f"{every}.filter(e => e.checkVisibility())"


class Browser:
    """One tab. Elements are given by CSS selectors, and are pressed as a user would press them."""

    def __init__(self, socket, downloads, has_session):
        self._socket, self._downloads, self._ids = socket, downloads, count()
        #: What the pages logged, threw, or asked of the network.
        self.problems = []
        if not has_session:
            self._send("session.new", capabilities={})
        self._tab = self.context = self._send("browsingContext.create", type="tab")["context"]
        events = ["log.entryAdded", "network.beforeRequestSent", "browsingContext.userPromptOpened"]
        self._send("session.subscribe", events=events, contexts=[self._tab])

    def _send(self, method, **params):
        number = next(self._ids)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(PATIENCE))).get("id") != number:
            url = message["params"].get("request", {}).get("url", "")
            if not url.startswith(("file:", "data:", "blob:", "about:")):
                self.problems.append(url or message["params"])
        assert message["type"] == "success", message
        return message["result"]

    def _do(self, command, **params):
        return self._send(f"browsingContext.{command}", context=self._tab, **params)

    def open(self, path, width=1280, height=800):
        self.context = self._tab
        self._do("setViewport", viewport={"width": width, "height": height})
        self._do("navigate", url=path.as_uri(), wait="complete")

    def reload(self):
        self._do("reload", wait="complete")

    def back(self):
        self._do("traverseHistory", delta=-1)

    def enter_frame(self, nth):
        (tab,) = self._send("browsingContext.getTree", root=self._tab)["contexts"]
        self.context = tab["children"][nth]["context"]

    def screenshot(self, whole=True):
        origin = "document" if whole else "viewport"
        return base64.b64decode(self._do("captureScreenshot", origin=origin)["data"])

    def pdf(self):
        return base64.b64decode(self._do("print", background=True, shrinkToFit=False)["data"])

    def value(self, expression):
        answer = self._send(
            "script.evaluate",
            expression=f"JSON.stringify(({expression}) ?? null)",
            target={"context": self.context},
            awaitPromise=False,
        )
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def each(self, selector, expression):
        """The expression's value for each element `e` that is shown."""
        return self.value(f"{_shown(selector)}.map(e => ({expression}))")

    def texts(self, selector):
        return self.each(selector, "e.textContent.trim()")

    def text(self, selector):
        return " ".join(" ".join(self.texts(selector)).split())

    def click(self, selector, text=None, nth=0, times=1):
        """Press the nth shown element, of those that have this text in them."""
        x, y = self.value(f"""(() => {{
            const text = {json.dumps(text or "")};
            const e = {_shown(selector)}.filter(e => e.textContent.includes(text))[{nth}];
            e.scrollIntoView({{block: "center", inline: "center"}});
            const box = e.getClientRects()[0];
            return [box.x + box.width / 2, box.y + box.height / 2];
        }})()""")
        self.click_at(x, y, times)

    def click_at(self, x, y, times=1):
        press = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._act("pointer", [{"type": "pointerMove", "x": int(x), "y": int(y)}, *press * times])

    def press(self, *chords):
        """Keys by name, such as "Enter" or "Shift+Tab"; or single characters."""
        actions = []
        for chord in chords:
            keys = [KEYS.get(key, key) for key in (chord.split("+") if chord[1:] else chord)]
            actions += [{"type": "keyDown", "value": key} for key in keys]
            actions += [{"type": "keyUp", "value": key} for key in reversed(keys)]
        self._act("key", actions)
        # Firefox scrolls to the caret in a later frame, which would move the next click's target.
        self._send(
            "script.evaluate",
            expression="new Promise(go => requestAnimationFrame(() => requestAnimationFrame(go)))",
            target={"context": self.context},
            awaitPromise=True,
        )

    def fill(self, selector, text, nth=0):
        self.click(selector, nth=nth)
        self.press("Control+a", "Backspace", *text)

    def choose(self, selector, text):
        """An option of a list, whose own window no driver can reach."""
        self.value(f"""(() => {{
            const list = document.querySelector({json.dumps(selector)});
            list.value = [...list.options].find(option => option.text === {json.dumps(text)}).value;
            for (const type of ["input", "change"]) list.dispatchEvent(new Event(type));
        }})()""")

    def download(self, selector):
        """Press a button, and give the path of the file that it saves."""
        for earlier in self._downloads.iterdir():
            earlier.unlink()
        self.click(selector)

        def finished():
            paths = list(self._downloads.iterdir())
            is_done = [path.suffix for path in paths] == [".csv"] and paths[0].stat().st_size
            return is_done and paths[0]

        return until(finished)

    def _act(self, device, actions):
        sources = [{"type": device, "id": device, "actions": actions}]
        self._send("input.performActions", context=self.context, actions=sources)
        self._send("input.releaseActions", context=self.context)
