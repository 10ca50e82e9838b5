"""What a user does in the inspector."""


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def link(scope, name):
    return scope.get_by_role("link", name=name, exact=True)


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def cards(page, name):
    return region(page, name).get_by_role("article")


async def ask(page, question):
    await box(page, "Question").fill(question)
    await page.keyboard.press("Enter")


def box(scope, label):
    return scope.get_by_role("textbox", name=label, exact=True)


def notice(page):
    return page.locator("#notice")


def dialog(page):
    return page.get_by_role("dialog")


async def set_filters(page, **labelled):
    """Fills in filters of the view on screen. An underscore in a label stands for a space."""
    panel = page.locator(".filters details:visible")
    if await panel.get_attribute("open") is None:
        await panel.locator("summary").click()
    for label, text in labelled.items():
        await box(panel, label.replace("_", " ")).fill(text)


async def lose_the_answer(route):
    await route.fetch()
    await route.abort()
