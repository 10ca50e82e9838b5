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
    await page.get_by_label("Question").fill(question)
    await page.keyboard.press("Enter")
