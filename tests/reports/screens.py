"""A laptop and a phone."""

from playwright.sync_api import expect

SCREENS = [{"width": 1440, "height": 790}, {"width": 390, "height": 720}]
HEIGHT = "document.documentElement.scrollHeight"


def assert_first_screen_decides(page, screen):
    page.set_viewport_size(screen)
    page.goto("index.html")
    for part in (
        ".rg-headline",
        ".rg-sentence",
        ".rg-pair > p:first-child img",
        ".rg-pair > p:last-child img",
        ".rg-limits",
    ):
        expect(page.locator(f".rg-hero {part}").first).to_be_in_viewport(ratio=0.99)
    assert page.evaluate("document.documentElement.scrollWidth") <= screen["width"]
