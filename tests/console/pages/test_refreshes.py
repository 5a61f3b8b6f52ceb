import os
import signal

from playwright.sync_api import expect


def test_a_refresh_keeps_focus_typing_selection_scroll_and_a_click(node, page, column):
    topic = node.topic([{"value": f"value-{i}"} for i in range(25)])
    page.goto(f"#/topic?name={topic}")
    stored = 25

    def await_change():
        nonlocal stored
        node.store(topic, [{"value": "v"}])
        stored += 1
        expect(column("Partitions", "End")).to_have_text([str(stored)])

    expect(column("Records", "Value")).to_have_count(25)
    key = page.get_by_role("textbox", name="Key")
    key.press_sequentially("half")
    await_change()
    page.keyboard.type("way")
    expect(key).to_have_value("halfway")

    column("Records", "Value").last.locator("span").select_text()
    link = column("Records", "Offset").last.get_by_role("link")
    link.scroll_into_view_if_needed()
    top = link.bounding_box()["y"]
    assert page.evaluate("scrollY") > 0
    await_change()
    assert page.evaluate("getSelection().toString()") == "value-0"
    assert link.bounding_box()["y"] == top

    link.hover()
    page.mouse.down()
    await_change()
    page.mouse.up()
    expect(page.get_by_role("heading", name="Offset 0")).to_be_visible()


def test_a_frozen_node_looks_stale_wherever_the_page_is_scrolled(node, page, column):
    page.goto(f"#/topic?name={node.topic([{'value': 'v'}] * 25)}")
    expect(column("Records", "Value")).to_have_count(25)
    column("Records", "Value").last.scroll_into_view_if_needed()
    banner = page.get_by_role("alert")
    os.kill(node.pid, signal.SIGSTOP)
    try:
        expect(banner).to_contain_text("This page is out of date since")
        expect(banner).to_be_in_viewport()
        expect(page.locator("main")).to_have_css("filter", "grayscale(1)")
    finally:
        os.kill(node.pid, signal.SIGCONT)
    expect(banner).to_be_hidden()
    expect(page.locator("main")).to_have_css("filter", "none")


def test_the_records_panel_keeps_nothing_that_no_longer_holds(node, page, column):
    topic = node.topic()
    page.route("**/search", lambda route: route.abort())
    page.goto(f"#/topic?name={topic}")
    expect(page.get_by_text("this node does not answer")).to_be_visible()
    page.unroute("**/search")
    expect(page.get_by_text("No records here yet.")).to_be_visible()
    expect(page.get_by_text("this node does not answer")).to_be_hidden()

    node.store(topic, [{"value": "old"}])
    expect(column("Records", "Value")).to_have_text(["old"])
    expect(page.get_by_text("No records here yet.")).to_be_hidden()

    node.run("topic", "delete", topic)
    expect(page.get_by_text("This page cannot be shown")).to_be_visible()
    expect(column("Records", "Value")).to_have_count(0)
    node.run("topic", "create", topic)
    expect(page.get_by_text("No records here yet.")).to_be_visible()


def test_another_site_cannot_make_the_browser_publish(node, page):
    topic = node.topic()
    # Another port of the same host is the nearest that a site can get.
    page.route(
        "http://127.0.0.1:1234/",
        lambda route: route.fulfill(body="<p>Another site", content_type="text/html"),
    )
    page.goto("http://127.0.0.1:1234/")
    page.evaluate(
        """async (url) => {
          const body = '{"records": [{"value": "forged"}]}';
          const headers = { "Content-Type": "application/json" };
          for (const mode of ["cors", "no-cors"])
            await fetch(url, { method: "POST", mode, headers, body }).catch(() => {});
        }""",
        f"{node.url}v1/topics/{topic}/records",
    )
    assert node.run("consume", topic, "--until-end") == ""
