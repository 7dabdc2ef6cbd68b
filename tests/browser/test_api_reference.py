from playwright.sync_api import expect

from tests.support.chromium import create_account


def test_the_api_reference_shows_the_owner_every_route_with_no_console_error(site, page):
    site.start()
    create_account(page, site)
    paths = page.request.get(f"{site.url}/api/v1/openapi.json").json()["paths"]
    errors = []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))

    page.goto(f"{site.url}/api/v1/docs")
    expect(page.locator(".opblock")).to_have_count(sum(map(len, paths.values())))
    recall = page.locator(".opblock", has=page.locator("[data-path$='/recall']"))
    recall.locator(".opblock-summary-control").click()
    expect(recall).to_contain_text('"query": "string"')
    expect(recall).to_contain_text("Refused. The message names the cause.")
    assert errors == []
