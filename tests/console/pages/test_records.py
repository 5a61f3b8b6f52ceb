import base64
import json
import shlex

from playwright.sync_api import expect

FIRST_TIME = 1_700_000_040_000  # 2023-11-14 22:14:00 UTC


def numbered(count, partitions=1):
    return [
        {
            "partition": i % partitions,
            "key": f"key-{i}",
            "value": f"value-{i}",
            "timestamp": FIRST_TIME + 1000 * i,
        }
        for i in range(count)
    ]


def search(page, **fields):
    for name in ["Key", "Header", "Text", "Partition", "From", "Before"]:
        page.get_by_role("textbox", name=name).fill(fields.get(name, ""))
    page.keyboard.press("Enter")


def test_a_record_is_found_by_key_header_text_or_time(node, page, column):
    records = numbered(3000, partitions=3)
    records[7]["headers"] = [{"name": "trace", "value": "a=b"}]
    topic = node.topic(records, partitions=3)
    page.goto(f"#/topic?name={topic}")
    values = column("Records", "Value")

    search(page, Key="key-12")
    expect(values).to_have_text(["value-12"])
    search(page, Header="trace=a=b")
    expect(values).to_have_text(["value-7"])
    search(page, Text="e-2998")
    expect(values).to_have_text(["value-2998"])
    search(page, From="2023-11-14 22:14:10", Before="2023-11-14 22:14:13", Partition="0, 1")
    expect(values).to_have_text(["value-12", "value-10"])

    page.reload()
    expect(values).to_have_text(["value-12", "value-10"])
    command = shlex.split(page.locator("code", has_text="baton search").text_content())
    assert [json.loads(line)["value"] for line in node.run(*command[1:]).splitlines()] == [
        "value-10",
        "value-12",
    ]

    search(page, Key="nobody")
    expect(page.get_by_text("No record matches.")).to_be_visible()


def test_records_are_paged_both_ways_and_followed(node, page, column):
    topic = node.topic(numbered(60))
    page.goto(f"#/topic?name={topic}")
    offsets = column("Records", "Offset")
    records = page.locator('section[data-key="Records"]')
    expect(offsets).to_have_text([str(offset) for offset in range(59, 34, -1)])
    records.get_by_role("button", name="Next").click()
    expect(offsets.first).to_have_text("34")
    records.get_by_role("button", name="Previous").click()
    expect(offsets.first).to_have_text("59")
    page.get_by_label("Order").select_option("oldest")
    expect(offsets.first).to_have_text("0")

    page.get_by_role("button", name="Follow").click()
    expect(offsets.first).to_have_text("59")
    node.store(topic, [{"value": "new"}])
    expect(offsets).to_have_text([str(offset) for offset in range(60, 35, -1)])


def test_a_search_can_be_cancelled_and_taken_up_again(node, page, column):
    topic = node.topic(numbered(3))
    held = []
    page.route("**/search", lambda route: held.append(route))
    with page.expect_request("**/search"):
        page.goto(f"#/topic?name={topic}")
    page.get_by_role("button", name="Cancel").click()
    # With a limit of one, the node leaves the search unfinished.
    held[0].continue_(post_data=held[0].request.post_data_json | {"limit": 1})
    expect(page.get_by_role("status")).to_contain_text("Searched 1 of 3 offsets")
    assert len(held) == 1
    page.unroute("**/search")
    page.get_by_role("button", name="Go on").click()
    expect(column("Records", "Offset")).to_have_text(["2", "1", "0"])


def test_a_whole_record_has_a_page_of_its_own(node, page, column):
    value = '{"id":12345678901234567890,"text":"' + "x" * 50_000 + '","end":[]}'
    headers = [{"name": f"h{i}", "value": str(i)} for i in range(40)]
    topic = node.topic([{"key": "k", "value": value, "headers": headers}, {"value": "later"}])
    page.goto(f"#/topic?name={topic}")
    expect(column("Records", "Headers").last).to_contain_text("and 37 more headers")
    page.get_by_role("link", name="0", exact=True).click()
    page.reload()

    shown = page.locator('section[data-key="Value"]')
    assert shown.locator("pre").text_content() == json.dumps(json.loads(value), indent=2)
    expect(column("Headers", "Name")).to_have_text([header["name"] for header in headers])
    shown.get_by_role("button", name="Hex").click()
    expect(shown.locator("pre")).to_contain_text("00000000  7b 22 69 64")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download value").click()
    assert download.value.path().read_text() == value
    page.get_by_role("link", name="Later").click()
    expect(shown.locator("pre")).to_have_text("later")


def test_only_the_odd_bytes_of_a_value_are_escaped(node, page, column):
    value = {"base64": base64.b64encode("zoë ".encode() + b"\xff paid\x1b").decode()}
    page.goto(f"#/topic?name={node.topic([{'value': value}])}")
    expect(column("Records", "Value")).to_have_text([r"zoë \xff paid\x1b"])


def test_a_sparse_view_opens_with_its_records(node, page, column):
    topic = node.topic(numbered(20_000))
    node.run("view", "create", f"{topic}-rare", "--from", topic, "--match", "key=key-3")
    page.goto(f"#/topic?name={topic}-rare")
    expect(column("Records", "Value")).to_have_text(["value-3"])


def test_a_key_is_not_squeezed(node, page, column):
    page.goto(f"#/topic?name={node.topic([{'key': 'customer-1234567890', 'value': 'v' * 2000}])}")
    assert column("Records", "Key").locator("span").evaluate("key => key.getClientRects().length") == 1


def test_typing_a_partition_keeps_the_offset(node, page, column):
    page.goto(f"#/topic?name={node.topic(numbered(10, partitions=2), partitions=2)}")
    page.get_by_role("textbox", name="From").press_sequentially("4")
    page.keyboard.press("Shift+Tab")
    page.keyboard.type("1\n")
    expect(column("Records", "Value")).to_have_text(["value-9"])
    expect(page.get_by_role("textbox", name="From")).to_have_value("4")
