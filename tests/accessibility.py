from axe_playwright_python.sync_playwright import Axe

WCAG_21_AA = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"]


def axe_violations(page):
    """Each rule of WCAG 2.1 AA that the page breaks, with the elements that break it."""
    found = Axe().run(page, options={"runOnly": {"type": "tag", "values": WCAG_21_AA}}).response
    return {rule["id"]: [node["html"] for node in rule["nodes"]] for rule in found["violations"]}
