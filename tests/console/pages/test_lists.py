import re

from playwright.sync_api import expect


def test_a_group_lists_its_worst_partition_first(node, page, column):
    records = [{"partition": partition, "value": "v", "timestamp": 1} for partition in [0, 1, 1, 1, 2, 2]]
    topic = node.topic(records, partitions=3)
    node.run("group", "seek", "laggard", "-t", topic, "--to", "earliest")
    page.goto("#/groups")
    row = page.get_by_role("row").filter(has_text="laggard")
    expect(row.locator('[data-label="Lag"]')).to_have_text("6")
    expect(row.locator('[data-label="Behind by"]')).to_contain_text("days")

    row.get_by_role("link").click()
    expect(column("Partitions", "Partition")).to_have_text(["1", "2", "0"])
    expect(column("Partitions", "Lag")).to_have_text(["3", "2", "1"])
    expect(column("Partitions", "Offset")).to_have_text(["0", "0", "0"])
    expect(column("Partitions", "Behind by")).to_have_text([re.compile("days")] * 3)
    command = page.locator("code", has_text="baton group seek").text_content().split()
    assert topic in node.run(*command[1:])


def test_members_with_one_client_id_are_told_apart(node, page, column):
    topic = node.topic(partitions=2)
    node.run("group", "seek", "twins", "-t", topic, "--to", "earliest")
    for _ in range(2):
        node.start("consume", topic, "-g", "twins", "-X", "client.id=rdkafka")
    page.goto("#/group?id=twins")
    owners = column("Partitions", "Owner")
    expect(owners).to_have_text([re.compile("rdkafka ….{5}")] * 2)
    expect(page.locator(".member .chip")).to_have_count(2)
    assert len(set(page.locator(".member h3").all_text_contents())) == 2


def test_a_long_list_is_paged_sorted_and_filtered_by_keyboard(node, page, column):
    page.goto(f"#/topic?name={node.topic([{'partition': 1100, 'value': 'v'}], partitions=1200)}")
    section = page.locator('section[data-key="Partitions"]')
    partitions = column("Partitions", "Partition")
    expect(section).to_contain_text("1 to 50 of 1,200")
    section.get_by_role("button", name="Next").press("Enter")
    expect(partitions.first).to_have_text("50")
    section.get_by_role("button", name="End").press("Enter")
    expect(partitions.first).to_have_text("1100")
    section.get_by_label("Filter partitions").press_sequentially("1199")
    expect(partitions).to_have_text(["1199"])


def test_topics_show_their_sizes_and_rates(node, page):
    topic = node.topic([{"value": "x" * 500_000}])
    page.goto("#/topics")
    row = page.locator(f'tr[data-key="{topic}"]')
    expect(row.locator('[data-label="Size"]')).to_have_text("500 kB")
    # The rate shows for only one refresh, so the page itself watches for it.
    row.locator('[data-label="Written"]').evaluate(
        """cell => new MutationObserver(() => {
            if (cell.textContent.includes("kB/s")) document.body.dataset.sawRate = "yes";
        }).observe(cell, {subtree: true, childList: true, characterData: true})"""
    )
    node.store(topic, [{"value": "x" * 500_000}])
    expect(page.locator("body")).to_have_attribute("data-saw-rate", "yes")
    expect(row.locator('[data-label="Size"]')).to_have_text("1.0 MB")
