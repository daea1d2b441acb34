"""Reading a report's page as text."""

import re
from html import unescape


def words(page, section=None):
    """Those of the whole page, or of the part with that id."""
    markup = page.read_text("utf-8").partition("<body>")[2]
    if section is not None:
        found = re.search(rf'<(\w+) [^>]*id="{section}">(.*?)</\1>', markup, re.DOTALL)
        assert found, f"The page has no {section}."
        markup = found[2]
    markup = re.sub(r"</?(a|bdi|code|strong)\b[^>]*>", "", markup)
    return " ".join(unescape(re.sub("<[^>]*>", " ", markup)).split())
