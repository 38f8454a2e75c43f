"""The page in headless Chromium, against the real command."""

import numpy as np
import pytest

import cubefold as cf
from tests.labelling import QUIET, Painter, find_browser

sync_api = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
expect = sync_api.expect
pytestmark = pytest.mark.skipif(not find_browser(), reason="there is no Chromium on the PATH")


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=20_000)
    with sync_api.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=find_browser(), args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a server's page. No script may fail, and nothing may be asked of another address."""
    context, faults = browser.new_context(), []

    def open_page(server):
        page = context.new_page()
        page.on("pageerror", lambda fault: faults.append(fault))
        page.on("request", lambda r: r.url.startswith(server.address) or faults.append(r.url))
        painter = Painter(page, server.address, (40, 60))
        painter.rest()
        return painter

    yield open_page
    context.close()
    assert not faults


def colour_at(painter, x, y):
    painter.page.mouse.move(0, 0)
    painter.rest()
    read = """([x, y]) => {
        const c = document.querySelector("#scene"), r = c.getBoundingClientRect();
        return [...c.getContext("2d").getImageData(x - r.x, y - r.y, 1, 1).data] }"""
    return tuple(painter.page.evaluate(read, painter.on_screen(x, y))[:3])


def exported_labels(painter):
    painter.page.keyboard.press("x")
    expect(painter.page.locator("#files")).to_contain_text("cube_labels.tif")
    painter.page.locator("#exported button").click()
    return cf.open_labels("out/cube_labels.tif")


def test_a_newcomer_paints_and_the_map_follows(serve, visit, stripes):
    painter = visit(serve())
    page, names = painter.page, ["<img src=x onerror=alert(1)>", "élm 榆", "ash"]
    expect(page.locator("#hint")).to_contain_text("Start by adding a class")
    page.locator("#opacity").fill("100")
    for x, name in zip((10, 30, 50), names, strict=True):
        painter.add_class(name)
        painter.drag((x, 3), (x, 12))
        painter.drag((x, 25), (x, 34))
        if x == 30:
            assert colour_at(painter, 35, 20) == (0xE6, 0x9F, 0)
            assert colour_at(painter, 55, 20) != (0, 0x9E, 0x73)
    assert colour_at(painter, 55, 20) == (0, 0x9E, 0x73)
    expect(page.locator("#accuracy")).to_have_text("100%")
    page.mouse.move(*painter.on_screen(5.5, 20.5))
    expect(page.locator("#reading")).to_contain_text(f"Row 20, column 5: {names[0]}")
    assert page.locator("img").count() == 1

    seen = {colour_at(painter, 5, 20)}
    for key in ("c", "u", "k"):
        page.keyboard.press(key)
        page.wait_for_timeout(200)
        seen.add(colour_at(painter, 5, 20))
    assert len(seen) >= 3
    page.keyboard.press("n")
    expect(page.locator("#next")).to_be_enabled()

    page.reload()
    painter.rest()
    labels = exported_labels(painter)
    assert list(labels.names.values()) == names
    expect(page.locator("#commands")).to_contain_text("cubefold classify cube.tif")
    mapped = cf.open_labels("out/cube_map.tif")
    np.testing.assert_array_equal(cf.classify("cube.tif", labels).values, mapped.values)
    assert np.mean(mapped == stripes.truth) > 0.95


def test_each_tool_by_its_key(serve, visit):
    painter = visit(serve())
    page, counts = painter.page, painter.page.locator("#classes small")
    painter.add_class("oak")
    page.keyboard.press("p")
    for corner in ((2.5, 2.5), (11.5, 2.5), (11.5, 11.5), (2.5, 11.5)):
        painter.drag(corner)
    page.keyboard.press("Enter")
    expect(counts).to_have_text(["100 px"])
    page.keyboard.press("e")
    painter.drag((0, 6.5), (15, 6.5))
    expect(counts).to_have_text(["70 px"])
    page.keyboard.press("Control+z")
    expect(counts).to_have_text(["100 px"])
    page.keyboard.press("y")
    expect(counts).to_have_text(["70 px"])

    painter.add_class("elm")
    page.keyboard.press("f")
    painter.drag((30, 20))
    filled = exported_labels(painter) == 2
    assert filled[:, 20:40].sum() == filled.sum() > 600

    page.keyboard.press("j")
    page.click("#merging .primary")
    expect(counts).to_have_text([f"{70 + filled.sum()} px"])
    page.keyboard.press("Delete")
    expect(counts).to_have_count(0)


def test_a_stroke_lands_under_the_pointer_after_zooming_and_panning(serve, visit):
    painter = visit(serve())
    page, (x, y) = painter.page, painter.on_screen(12.5, 30.5)
    painter.add_class("oak")
    page.locator("#width").fill("1")
    page.mouse.move(x, y)
    page.mouse.wheel(0, -200)
    painter.rest()
    page.mouse.down(button="right")
    page.mouse.move(x + 150, y - 90)
    page.mouse.up(button="right")
    page.mouse.click(x + 150, y - 90)
    assert np.argwhere(exported_labels(painter).values).tolist() == [[30, 12]]


def test_naming_clusters_gives_a_map(serve, visit, stripes):
    painter = visit(server := serve())
    server.wait_for(lambda state: state["version"] > 1 and not state["task"])
    for x, name in ((10, "oak"), (30, "elm"), (50, "ash")):
        field = painter.page.get_by_label(f"Cluster {server.ask(f'0/pixel/20/{x}')['cluster']}")
        field.fill(name)
        field.press("Enter")
    expect(painter.page.locator("#classes li")).to_have_count(3)
    exported_labels(painter)
    assert np.mean(cf.open_labels("out/cube_map.tif") == stripes.truth) > 0.9


def test_two_tabs_follow_each_other_and_a_lost_server_is_shown(serve, visit):
    server = serve("--labels", "first.png")
    first, second = visit(server), visit(server)
    second.add_class("yew")
    second.drag((5, 5), (15, 5))
    second.rest()
    saved = second.page.locator("#classes small").all_inner_texts()
    expect(first.page.locator("#classes small")).to_have_text(saved)
    server.kill()
    second.drag((5, 15), (15, 15))
    expect(second.page.locator("#saving")).to_have_text("Disconnected: 1 not saved")
    first.page.close()
    second.page.close()
    expect(visit(serve()).page.locator("#classes small")).to_have_text(saved)
