"""The page in Chromium. Set RIVER_SHORTTEXT_SCREENSHOTS to a folder to see it."""

import csv
import os
import shutil

import pytest

import river_shorttext as rst
from tests.serve.servers import serving

playwright = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.slow

QUIET = "--disable-background-networking --disable-component-update --disable-sync --disable-quic"
NO_NAMES = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=[*QUIET.split(), NO_NAMES])


class Person:
    def __init__(self, browser, server, **device):
        self.page, self.faults, self.urls = browser.new_context(**device).new_page(), [], []
        self.page.on("pageerror", lambda error: self.faults.append(error))
        self.page.on("dialog", lambda dialog: self.faults.append(dialog.message))
        self.page.on("request", lambda request: self.urls.append(request.url))
        self.page.goto(server.url)
        self.wait()

    def wait(self):
        self.page.wait_for_selector("body[aria-busy=false]")
        assert not self.faults

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.wait()

    def enter(self, key, text):
        self.press(key)
        self.page.keyboard.insert_text(text)
        self.press("Enter")

    @property
    def text(self):
        return " ".join(self.page.inner_text("#card blockquote").split())

    def photograph(self, name):
        if folder := os.environ.get("RIVER_SHORTTEXT_SCREENSHOTS"):
            self.page.screenshot(path=f"{folder}/{name}.png", full_page=True)


def pile_at(path, texts):
    with (pile := path.with_suffix(".csv")).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["text"], *zip(texts)])
    return pile


def test_from_class_names_to_a_working_model_by_keyboard(browser, path):
    rows = [(text, label) for text, label in rst.datasets.SupportMessages(6000) if text.isascii()]
    rows = rows[: len(rows) // 3]
    truth = {" ".join(text.split()): label for text, label in rows}
    (names := path.with_suffix(".txt")).write_text("billing: invoices\ndelivery: parcels\n")
    with serving(path, "--labels", names, "--unlabelled", pile_at(path, truth)) as server:
        person = Person(browser, server)
        for _ in range(100):
            wanted = truth[person.text]
            guesses = person.page.locator(".guesses bdi").all_inner_texts()
            if wanted in guesses:
                person.press(str(guesses.index(wanted) + 1))
            else:
                person.enter("n", wanted)
        assert person.page.inner_text("#label-count") == "100"
        assert len({row["text"] for row in server.labelled()}) == 100
        answers = server.post("/predict", [{"text": text} for text in truth])
        right = sum(a["label"] == y for a, y in zip(answers, truth.values(), strict=True))
        assert right > 0.8 * len(truth)
        person.enter("t", "the app keeps crashing")
        assert person.page.inner_text("#tried td") == "technical"
        assert all(url.startswith(server.url) for url in person.urls)
        person.photograph("desktop")


def test_skip_undo_and_a_reload(browser, path):
    with serving(path, "--unlabelled", pile_at(path, ["one", "two", "three"])) as server:
        person = Person(browser, server)
        first = person.text
        person.enter("n", "a slip")
        second = person.text
        person.page.reload()
        person.wait()
        assert person.text == second != first
        person.press("s", "s")
        assert "Nothing is left" in person.text
        person.press("u", "u")
        assert (person.text, len(server.labelled())) == (second, 1)
        person.press("u")
        assert (person.text, server.labelled()) == (first, [])
        assert not person.page.locator(".guesses button").count()


def test_a_phone_with_arabic_chinese_and_markup(browser, path):
    markup = '<img src=x onerror="alert(1)"></script>{{ 7*7 }}'
    lessons = {"أين طلبي؟ لم يصل الطرد": "الشحن", "我要退款，扣了两次钱": "退款", markup: markup}
    with serving(path) as server:
        for text, label in lessons.items():
            server.post("/feedback", {"id": text, "text": text, "label": label})
        person = Person(browser, server, **PHONE)
        for number, (text, label) in enumerate(lessons.items()):
            server.post("/predict", {"id": f"a/{text}?#", "text": f"{text} 2{'x' * 60 * number}"})
            person.page.tap("#skip")
            person.wait()
            assert person.text.startswith(text)
            assert person.page.inner_text(".guesses bdi") == label
            is_rtl = person.page.locator("#card blockquote bdi:dir(rtl)").count()
            assert is_rtl == (number == 0)
            assert person.page.evaluate("document.documentElement.scrollWidth") <= 360
            assert not person.page.locator("img").count()
            person.photograph(f"phone-{number}")
            person.page.tap(".guesses button")
            person.wait()
            assert server.labelled()[-1]["label"] == label
        person.page.tap("#undo")
        person.wait()
        assert len(server.labelled()) == 5


def test_tags_are_toggled_and_confirmed(browser, path):
    with serving(path, "--tags", "--unlabelled", pile_at(path, ["card lost", "b"])) as server:
        server.post("/feedback", {"id": 1, "text": "card", "label": ["billing"]})
        person = Person(browser, server)
        if person.page.get_attribute(".guesses button", "aria-pressed") == "false":
            person.press("1")
        person.enter("n", "urgent")
        person.photograph("tags")
        person.press("Enter")
        assert server.labelled()[-1]["label"] == ["billing", "urgent"]


def test_a_page_on_another_origin_can_neither_read_nor_teach(browser, server):
    page, before = browser.new_page(), server.labelled()
    page.goto(f"http://localhost:{server.port}/health")
    script = """async (url) => {
        const body = JSON.stringify({id: "foreign", text: "x", label: "billing"});
        await fetch(`${url}/feedback`, {method: "POST", mode: "no-cors", body});
        return fetch(`${url}/export`).then(() => "read", () => "refused");
    }"""
    assert page.evaluate(script, server.url) == "refused"
    assert server.labelled() == before
