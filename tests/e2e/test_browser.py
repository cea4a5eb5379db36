"""The dashboard and the HTML report rendered in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import IN_CI
from tests.support.dashboard import INJECTION_PAYLOAD, serve_dashboard
from tests.support.project import make_item_spec, make_item_specs
from tests.support.servers import make_judge_reply

pytestmark = [pytest.mark.browser, pytest.mark.slow]

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
UNVERIFIED_BANNER = "Example set - not authoritative"


# Module scope: Playwright's running event loop would prevent other tests from starting one.
@pytest.fixture(scope="module")
def browser():
    executable_path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable_path:
        (pytest.fail if IN_CI else pytest.skip)("no Chromium: install the package chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable_path, args=CHROMIUM_FLAGS)


@pytest.fixture
def page(browser):
    """Yield a page, and fail on any script error or Content Security Policy violation."""
    with browser.new_page() as page:
        page_errors = []

        def record_csp_violation(message):
            if "Security Policy" in message.text:
                page_errors.append(message.text)

        page.on("pageerror", lambda error: page_errors.append(error))
        page.on("console", record_csp_violation)
        yield page
    assert page_errors == []


def get_visible_item_links(page):
    return page.locator(".items tbody tr:visible a")


def test_token_login_opens_empty_dashboard(page, project):
    with serve_dashboard(project, token="öffne dich") as client:
        page.goto(f"{client.url}/runs")
        page.get_by_label("Token").fill("wrong")
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_role("alert")).to_have_text("That is not the token.")
        page.get_by_label("Token").fill("öffne dich")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading")).to_have_text("No runs yet")
        assert (page.url, page.evaluate("document.cookie")) == (f"{client.url}/runs", "")
        page.get_by_role("link", name="Overview").click()
        expect(page.locator("pre")).to_have_text("pytest --golden-set=golden")


def test_navigation_from_failed_gate_to_answer_diff(page, project, target_server, judge_server):
    entries = [
        *make_item_specs(3, domain="orders", verified=True),
        make_item_spec(3, domain="退货", verified=True),
    ]
    project.write_set(entries)
    target_server.script = {"q0": "No idea.", "q3": "That is right: 可以在14天内退货。"}
    project.settings["gate"] = {"min_pass_rate": 0.7, "max_reasks": 2}
    project.run("--golden-run-id=monday")
    project.write_set([*entries, make_item_spec(4)])
    target_server.script["q3"] = "That is wrong: 可以在30天内退货。"
    judge_server.script["q3"] = make_judge_reply(False, reason="It names another period.")
    project.run("--golden-run-id=tuesday")
    with serve_dashboard(project) as client:
        page.goto(f"{client.url}/runs/monday")
        expect(page.get_by_label("Pass rate", exact=True)).to_contain_class("good")
        expect(page.get_by_text(UNVERIFIED_BANNER)).to_have_count(0)

        page.goto(client.url)
        expect(page.get_by_text(UNVERIFIED_BANNER)).to_be_visible()
        expect(page.get_by_label("Pass rate", exact=True)).to_contain_class("bad")
        expect(page.get_by_label("Verdict")).to_contain_text("confirmed broken: q3")
        expect(page.locator(".trend circle")).to_have_count(2)
        expect(page.locator(".trend .change")).to_have_text("The set changed before tuesday")
        expect(page.get_by_label("By domain").locator("li")).to_have_text(
            ["退货 0/1", "orders 2/3"], use_inner_text=True
        )
        expect(get_visible_item_links(page)).to_have_text(["q3", "q0", "q1", "q2", "q4"])

        page.get_by_label("Result").select_option("Not passed")
        expect(get_visible_item_links(page)).to_have_text(["q3", "q0"])
        page.get_by_label("Domain", exact=True).select_option("orders")
        expect(get_visible_item_links(page)).to_have_text(["q0"])
        page.get_by_role("searchbox").fill("PERIOD another")
        expect(page.get_by_text("No item matches.")).to_be_visible()
        page.get_by_label("Domain", exact=True).select_option("All domains")
        get_visible_item_links(page).click()

        expect(page.locator("ins")).to_have_text(["wrong", "30"])
        expect(page.locator("del")).to_have_text(["right", "14"])
        expect(page.get_by_text("It names another period.", exact=True).first).to_be_visible()
        expect(page.get_by_label("History").get_by_role("link")).to_have_text(["tuesday", "monday"])
        page.go_back()
        expect(get_visible_item_links(page)).to_have_text(["q3"])

        page.get_by_role("link", name="Runs").click()
        page.get_by_role("button", name="Compare").click()
        expect(page.get_by_label("Differences")).to_contain_text("1 of 4 shared items differ")


def test_markup_in_answer_is_escaped_and_fits_mobile_viewport(
    page, project, target_server, judge_server
):
    question = f"{INJECTION_PAYLOAD} {'w' * 300}"
    project.write_set(
        [make_item_spec(0, id="..", question=question, domain=INJECTION_PAYLOAD)], name="a#b ?c"
    )
    project.settings["gate"]["max_reasks"] = 1
    target_server.script[question] = f"right {INJECTION_PAYLOAD}"
    project.run("--golden-run-id=one")
    target_server.script[question] = f"{INJECTION_PAYLOAD} هل يمكنني إرجاع {'w' * 500}"
    judge_server.script[question] = make_judge_reply(False, reason=INJECTION_PAYLOAD)
    project.run(
        "--golden-run-id=two", f"--golden-label={INJECTION_PAYLOAD}", "--golden-html=out/run.html"
    )
    requested_urls = []
    page.on("request", lambda request: requested_urls.append(request.url))
    page.set_viewport_size({"width": 360, "height": 700})

    def assert_page_is_escaped_and_fits_viewport():
        expect(page.locator("main")).to_contain_text("<script>window.ran = 1</script>")
        assert page.evaluate("[window.ran, document.images.length, document.scripts.length]") == [
            None,
            0,
            1,
        ]
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert "\u202e" not in page.content()

    with serve_dashboard(project) as client:
        for path in ("/runs", "/compare?first=one&second=two", "/"):
            page.goto(client.url + path)
            assert_page_is_escaped_and_fits_viewport()
        get_visible_item_links(page).click()
        expect(page.get_by_label("Last passing answer")).to_be_visible()
        assert_page_is_escaped_and_fits_viewport()
        assert len(requested_urls) == 4
    page.context.set_offline(True)
    page.goto((project.path / "out/run.html").as_uri())
    expect(page.get_by_label("Last passing answer")).to_be_hidden()
    assert_page_is_escaped_and_fits_viewport()
    get_visible_item_links(page).click()
    expect(page.locator("del")).to_have_text("right")
    expect(page.get_by_label("Verdict")).to_be_hidden()
    assert_page_is_escaped_and_fits_viewport()
    page.get_by_role("link", name="All items").click()
    expect(get_visible_item_links(page)).to_be_in_viewport()
    assert len(requested_urls) == 5
